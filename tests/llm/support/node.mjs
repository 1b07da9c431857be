// Runs the GPU-free parts of the package in Node.
import { importSource } from '../../browser/harness.mjs';

export { fixture } from './browser.mjs';
export const sources = await importSource('tests/llm/support/sources.ts');

/** A metadata value as the header parser gives it. */
function parsed(value) {
  if (Array.isArray(value)) {
    const items = value.flatMap((text) => [
      Buffer.from(BigUint64Array.of(BigInt(Buffer.byteLength(text))).buffer),
      Buffer.from(text),
    ]);
    return { kind: 8, count: value.length, bytes: new Uint8Array(Buffer.concat(items)) };
  }
  if (!ArrayBuffer.isView(value)) return value?.float ?? value;
  return { kind: value instanceof Float32Array ? 6 : 5, count: value.length, bytes: new Uint8Array(value.buffer) };
}

export function parsedMetadata(metadata) {
  return Object.fromEntries(Object.entries(metadata).map(([key, value]) => [key, parsed(value)]));
}

export async function textFromGguf(metadata) {
  return sources.prepareFromGguf({ format: 'gguf', label: 'test.gguf', metadata: parsedMetadata(metadata) })();
}

/** Reads a checkpoint's text files, each given as its value or its text. */
export async function textFromFiles(files, modelType) {
  const blobs = Object.entries(files).map(([name, value]) => [
    name,
    new Blob([typeof value === 'string' ? value : JSON.stringify(value)]),
  ]);
  const weights = ['model.safetensors', 'config.json'].map((name) => [name, new Blob([])]);
  const access = { cache: 'off', headers: {} };
  const folder = await sources.openFolder({ files: [...weights, ...blobs] }, access, new AbortController().signal);
  const config = new sources.Fields({ model_type: modelType }, 'config.json');
  return (await sources.prepareFromJson(await sources.readTextFiles(folder, config, true)))();
}

export function textFromJson(json, settings = {}, modelType = undefined) {
  return textFromFiles({ 'tokenizer.json': json, 'tokenizer_config.json': settings }, modelType);
}
