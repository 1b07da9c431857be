// Files that are damaged, hostile or beyond what is supported.
import assert from 'node:assert/strict';
import { backendTest, cpuTest } from '../browser/harness.mjs';
import { useCases } from './support.mjs';

const withCases = useCases();

const REFUSALS = {
  'missing ops':
    /^unsupported: .*the op own.First, the type float8e4m3fn, the attribute slope of Relu, the op own.Second$/,
  'old opset': /^unsupported: .*opset 6/,
  'no maker': /^bad-file: .*"z"/,
  'wrong shapes': /^invalid-argument: the Add node "sum": .*\[2\].*\[3\]/,
  index: /^invalid-argument: .*index 2 is out of range/,
  huge: /^invalid-argument: the ConstantOfShape node.*more than 2147483647 elements/,
  'long read': /^unsupported: .*at most 16777216 values/,
  recursion: /^unsupported: .*nested more than 32 deep/,
  doubling: /^unsupported: .*more than 200000 nodes/,
  endless: /^unsupported: .*at most 10000 rounds/,
};

backendTest('what cannot run is named, and what is past a limit is refused', async () => {
  const body = async ({ ort, provider, named, bySession, failure }, names) => {
    const found = [];
    for (const name of names) found.push(await failure(() => bySession(ort, provider, named(`bad: ${name}`))));
    return found;
  };
  const found = await withCases('graphs', body, Object.keys(REFUSALS));
  for (const [nth, refusal] of Object.values(REFUSALS).entries()) assert.match(found[nth], refusal);
});

cpuTest('a file that is cut, nested without end or of another kind is refused', async () => {
  const { cut, others, deep } = await withCases('graphs', async ({ ort, rt, named, failure }) => {
    const [{ model }, load] = [named('nested loops'), (source) => failure(() => ort.loadOnnx(rt, source))];
    const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >> 7)]);
    const field = (number, bytes) => [number * 8 + 2, ...varint(bytes.length), ...bytes];
    let graph = [];
    for (let depth = 0; depth < 1000; depth++) graph = field(1, field(5, field(6, graph)));
    const texts = [
      '<!doctype html>',
      'version https://git-lfs.github.com/spec/v1',
      'GGUF\x03\0\0\0',
      '{"a": 1}',
      'PK\x03\x04',
    ];
    return {
      // Its last bytes name the domain of its functions, of which it has none.
      cut: await Promise.all(Array.from(model.subarray(9), (_, length) => load(model.subarray(0, length)))),
      others: await Promise.all(texts.map((text) => load(new TextEncoder().encode(text)))),
      deep: await load(Uint8Array.from(field(7, graph))),
    };
  });
  assert.deepEqual(
    [...cut, ...others].filter((found) => !found.startsWith('bad-file')),
    [],
  );
  assert.match(deep, /^unsupported: .*nested more than 32 deep/);
});

const seed = Number(process.env.FUZZ_SEED ?? 1);
const rounds = Number(process.env.FUZZ_ROUNDS ?? (process.env.WEFT_FULL ? 20_000 : 1500));

for (const set of ['node_tests', 'fused_ops', 'graphs']) {
  cpuTest(`seeded changes to the models and inputs of ${set} fail only with WeftErrors`, async () => {
    const body = async (tools, settings) => (await import('/tests/onnx/fuzz.mjs')).fuzz(tools, settings);
    const { escapes, ran } = await withCases(set, body, { seed, rounds: set === 'graphs' ? rounds / 10 : rounds });
    assert.deepEqual(escapes, []);
    assert.ok(ran > 0);
  });
}
