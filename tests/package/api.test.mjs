// The public types, checked in, so that a review shows every change to the API. UPDATE=1 rewrites the snapshot and the reference.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { test } from 'node:test';
import { apiReference, ENTRY_POINTS } from '../../scripts/lib/reference.mjs';
import { root } from '../../scripts/lib/shell.mjs';

/** The declarations that the entry points reach, without comments and imports. */
function declarations() {
  const files = new Set(ENTRY_POINTS.values());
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

for (const [path, write] of Object.entries({ 'tests/package/api.txt': declarations, 'docs/api.md': apiReference })) {
  test(`the public types are those of ${path}`, () => {
    if (process.env.UPDATE) writeFileSync(join(root, path), write());
    assert.equal(write(), readFileSync(join(root, path), 'utf8'));
  });
}
