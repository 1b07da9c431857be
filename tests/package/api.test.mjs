// The public types, checked in, so that a review shows every change to the API. UPDATE=1 rewrites the snapshot.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/lib/shell.mjs';

/** The declarations that the entry points reach, without comments and imports. */
function declarations() {
  const files = new Set(['index.d.ts', 'llm/index.d.ts', 'optim/index.d.ts', 'onnx/index.d.ts']);
  const parts = [];
  for (const file of files) {
    const text = readFileSync(join(root, 'dist/types', file), 'utf8').replace(/^ *\/\*\*.*?\*\/\n/gms, '');
    for (const [, path] of text.matchAll(/(?:from |import\()['"](\..*?)\.js['"]/g))
      files.add(posix.join(file, '..', `${path}.d.ts`));
    parts.push(`// ${file}\n${text.replace(/^import .*\n/gm, '')}`);
  }
  return parts.sort().join('\n');
}

test('the public types have no `any`', () => assert.doesNotMatch(declarations(), /[:<|,] ?any\b/));

test('the public types are those of the snapshot', () => {
  const snapshot = join(root, 'tests/package/api.txt');
  if (process.env.UPDATE) writeFileSync(snapshot, declarations());
  assert.equal(declarations(), readFileSync(snapshot, 'utf8'));
});
