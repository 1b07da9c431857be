// The order of the folders in docs/architecture.md is that of their imports.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/lib/shell.mjs';

const read = (path) => readFileSync(join(root, path), 'utf8');
const folders = Array.from(read('docs/architecture.md').matchAll(/^\| `src\/(\w+)\/`/gm), (match) => match[1]);
const sources = readdirSync(join(root, 'src'), { recursive: true })
  .map((path) => path.replaceAll('\\', '/'))
  .filter((path) => path.includes('/') && path.endsWith('.rs') && !/\b(tests|variants)\.rs$/.test(path));

test('a folder imports only from those before it', () => {
  for (const path of sources) {
    const place = folders.indexOf(path.split('/')[0]);
    assert.ok(place >= 0, `the table lacks the folder of ${path}`);
    for (const [, module] of read(`src/${path}`).matchAll(/crate::\{?(\w+)::/g)) {
      assert.ok(folders.indexOf(module) <= place, `${path} imports ${module}`);
    }
  }
});

test('only the WebGPU back end and the exports to the page name wgpu or a shader', () => {
  const strays = sources.filter((path) => /\bwgpu::|\bshader!/.test(read(`src/${path}`)));
  assert.ok(strays.length > 0);
  assert.deepEqual(
    strays.filter((path) => !/^(backend\/webgpu|web)\//.test(path)),
    [],
  );
});
