// Which model a list of files holds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from '../browser/harness.mjs';

const { localFiles } = await importSource('js/files/local.ts');
const checkpoint = (folder) => [`${folder}config.json`, `${folder}model.safetensors`, `${folder}tokenizer.json`];

/** The path of the weight file that a load would start from. Each file holds its own path. */
async function chosen(paths, name) {
  const files = paths.map((path) => [path, new Blob([path])]);
  const folder = await localFiles(files, new AbortController().signal);
  const { bytes } = await folder.file(name ?? folder.entry ?? 'model.safetensors').head(200);
  return Buffer.from(bytes).toString();
}

test('what lies beside a model does not hide it', async () => {
  const cases = [
    [['._m.gguf', 'm.gguf', '.DS_Store'], 'm.gguf'],
    [['a/m.gguf', '__MACOSX/a/._m.gguf', 'a/README.md', 'a/config.json'], 'a/m.gguf'],
    [['a/._w.safetensors', 'a/._config.json', 'a/config.json', 'a/w.safetensors'], 'a/w.safetensors'],
    [['a/config.json', ...checkpoint('a/hf/')], 'a/hf/model.safetensors'],
    [[...checkpoint('a/'), ...checkpoint('a/checkpoint-500/'), 'a/m.gguf'], 'a/model.safetensors'],
    [['a/config.json', 'a/w.safetensors', 'a/2_Dense/model.safetensors'], 'a/w.safetensors'],
    [[...checkpoint(''), 'consolidated.safetensors', 'README.md', 'README.md'], 'model.safetensors'],
    [['m-00002-of-00002.gguf', 'm-00001-of-00002.gguf', '._m-00001-of-00002.gguf'], 'm-00001-of-00002.gguf'],
    [['model-00001-of-00002.safetensors', 'model.safetensors.index.json'], 'model.safetensors.index.json'],
    [['download'], 'download'],
  ];
  for (const [paths, expected] of cases) {
    for (const order of [paths, paths.toReversed()]) assert.equal(await chosen(order), expected);
  }
});

test('two models are refused, and both are named', async () => {
  const cases = [
    [[...checkpoint('all/a/'), ...checkpoint('all/longer/')], /all\/a\/, all\/longer\//],
    [[...checkpoint('all/a/'), 'all/b/m.gguf'], /all\/a\/, all\/b\/m.gguf/],
    [[...checkpoint('all/a/'), 'all/m.gguf'], /all\/a\/, all\/m.gguf/],
    [['a/model.safetensors.index.json', 'a/model-00001-of-00001.safetensors', 'b/m.gguf'], /index.json, b\/m.gguf/],
    [['config.json', 'a.safetensors', 'b.safetensors'], /a.safetensors, b.safetensors/],
    [['a.gguf', 'b.gguf'], /a.gguf, b.gguf/],
    [[...checkpoint(''), ...checkpoint('')], /two files named model.safetensors/],
  ];
  for (const [paths, message] of cases) await assert.rejects(chosen(paths), { code: 'invalid-argument', message });
  await assert.rejects(chosen([...checkpoint(''), 'config.json'], 'config.json'), /two files named config.json/);
  await assert.rejects(chosen(['._m.gguf', 'README.md', 'LICENSE']), { code: 'bad-file' });
});
