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

/** `json` is the file's value, or its text. */
export async function textFromJson(json, settings = {}) {
  const build = await sources.prepareFromJson({
    format: 'json',
    label: 'tokenizer.json',
    tokenizer: Buffer.from(typeof json === 'string' ? json : JSON.stringify(json)),
    settings,
    endIds: [],
  });
  return build();
}
