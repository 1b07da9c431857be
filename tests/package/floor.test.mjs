// A program typed against the first release must go on compiling. api-floor.txt is that release's api.txt: never edit it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../../scripts/lib/shell.mjs';
import { floorProgram } from './floor-program.mjs';

const floor = readFileSync(join(root, 'tests/package/api-floor.txt'), 'utf8');

/** The compiler's errors for the program of a snapshot, each with the line that it is about. */
function compileErrors(context, snapshot) {
  const folder = mkdtempSync(join(tmpdir(), 'weft-floor-'));
  context.after(() => rmSync(folder, { recursive: true }));
  const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const paths = { weftml: [join(root, exports['.'].types)], 'weftml/llm': [join(root, exports['./llm'].types)] };
  const compilerOptions = { strict: true, noEmit: true, target: 'es2022', module: 'preserve', types: [], paths };
  const program = floorProgram(snapshot);
  writeFileSync(join(folder, 'program.ts'), program);
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const { status, stdout, stderr } = spawnSync('tsc --pretty false', { cwd: folder, shell: true, encoding: 'utf8' });
  const lines = program.split('\n');
  const errors = (stdout + stderr).split(/\n(?=\S)/).filter(Boolean);
  assert.equal(status === 0, errors.length === 0);
  return errors.map((error) => `${lines[/^program\.ts\((\d+)/.exec(error)?.[1] - 1]}\n${error}`);
}

test('a program that uses all the types of the first release compiles', (context) => {
  assert.equal(compileErrors(context, floor).join('\n\n'), '');
});

test('the check notices each kind of break', (context) => {
  // Each gives the floor something that today's types lack, as if it had been taken away since.
  const breaks = [
    ['export { openWeights,', 'export { openWeights, type Gone,', /weft\.Gone/],
    ['    relu(this', '    gone(this: Tensor): Tensor;\n    relu(this', /self\.gone/],
    ['    readonly dtype: DType;', '    readonly dtype: DType;\n    readonly lost: number;', /self\.lost/],
    ['negativeSlope?: number;', 'negativeSlope?: number; goneOption?: number;', /self\.leakyRelu.*\n.*goneOption/],
    ['    worker?: boolean;', '    worker?: boolean;\n    goneOption?: number;', /llm\.loadModel.*\n.*goneOption/],
    ['    usage?: Usage;', '    usage?: Usage;\n    goneField?: number;', /llm\.Chunk.*\n.*goneField/],
    ['abs(this: Tensor)', 'abs(this: Tensor, gone?: symbol)', /self\.abs/],
    ['matmul(this: Tensor, other: Tensor)', 'matmul(this: Tensor, other: Tensor | symbol)', /self\.matmul/],
    ['outer(this: Tensor, other: Tensor)', 'outer(this: Tensor, other?: Tensor)', /self\.outer/],
    ["halves?: 'even' |", "halves?: 'gone' | 'even' |", /self\.round/],
    ['cacheSize(): Promise<number>', 'cacheSize(): Promise<0>', /llm\.cacheSize/],
    ['TensorValues = Float32Array<ArrayBuffer> | ', 'TensorValues = ', /weft\.TensorValues/],
  ];
  const snapshot = breaks.reduce((text, [before, after]) => text.replace(before, after), floor);
  const errors = compileErrors(context, snapshot).join('\n\n');
  for (const [, , expected] of breaks) assert.match(errors, expected);
});
