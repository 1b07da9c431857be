// What saveWeights writes, read by openWeights and by the Python libraries of the two formats.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { formatReaders } from '../../scripts/lib/setup.mjs';
import { backendTest, root, useBrowser } from './harness.mjs';

const browser = useBrowser();
const METADATA = {
  'general.name': 'näme 🔥',
  count: 7,
  below: -7,
  third: 1 / 3,
  on: true,
  list: [1, 2.5],
  words: ['a', ''],
  huge: 2 ** 40,
};

/** Each format's file, with what was saved and what was loaded. */
async function roundTrip({ rt, saveWeights, openWeights }, metadata) {
  const ramp = (dtype, ...shape) =>
    rt
      .arange(shape.reduce((a, b) => a * b, 1))
      .reshape(shape)
      .cast(dtype);
  const shared = {
    'a.i8': ramp('i8', 3),
    é: ramp('f16', 3, 1),
    view: ramp('f32', 2, 3).t(),
    long: ramp('i64', 1, 2, 1, 2),
  };
  const files = {
    safetensors: [
      { ...shared, bool: ramp('bool', 3), scalar: rt.tensor(2), empty: ramp('f32', 0, 2) },
      { note: '"é"' },
    ],
    gguf: [new Map(Object.entries({ ...shared, blocks: ramp('q8_0', 2, 32).sign().mul(127).cast('q8_0') })), metadata],
  };
  const described = async (tensors) => {
    const entries = await Promise.all(
      tensors.map(async ([name, it]) => [name, [it.shape, Array.from(await it.read(), Number)]]),
    );
    return Object.fromEntries(entries);
  };
  const results = {};
  for (const [format, [tensors, metadata]] of Object.entries(files)) {
    const blob = await saveWeights(tensors, { format, metadata });
    const weights = await openWeights(rt, blob);
    const saved = {
      tensors: await described(tensors instanceof Map ? [...tensors] : Object.entries(tensors)),
      metadata,
    };
    const loaded = { tensors: await described([...weights.tensors]), metadata: weights.metadata };
    results[format] = { saved, loaded, bytes: [...new Uint8Array(await blob.arrayBuffer())] };
  }
  return results;
}

backendTest('saved weights open again, and in Python', async () => {
  const [results, PYTHONPATH] = await Promise.all([browser.withRuntime(roundTrip, METADATA), formatReaders()]);
  mkdirSync(join(root, 'target/saving-test'), { recursive: true });
  for (const [format, { saved, loaded, bytes }] of Object.entries(results)) {
    assert.deepEqual(loaded, saved);
    const path = join(root, `target/saving-test/weights.${format}`);
    writeFileSync(path, Uint8Array.from(bytes));
    const script = join(import.meta.dirname, 'read_weights.py');
    assert.deepEqual(
      JSON.parse(execFileSync('python3', [script, path], { env: { ...process.env, PYTHONPATH } })),
      saved,
    );
  }
});

test('what a format cannot hold is refused by name, and a save sees the values at its call', async () => {
  const found = await browser.withRuntime(async ({ rt, saveWeights, openWeights, failure, values }) => {
    const x = rt.ones([32]);
    const calls = [
      [{ w: x.cast('q4_0') }],
      [{ w: x.cast('bool') }, { format: 'gguf' }],
      [{ w: [x] }],
      [{ x }, { metadata: { n: 1 } }],
      [{ x }, { format: 'gguf', metadata: { n: [1, 'a'] } }],
      [{ x }, { format: 'npz' }],
    ];
    const saving = saveWeights({ x });
    x.copyFrom(0);
    const refusals = await Promise.all(calls.map((args) => failure(() => saveWeights(...args))));
    return { refusals, sum: await values((await openWeights(rt, await saving)).tensors.get('x').sum()) };
  });
  for (const [index, cause] of [
    /^unsupported.*w is q4_0/,
    /^unsupported.*w is bool/,
    /tensor w/,
    /metadata n/,
    /metadata n/,
    /npz/,
  ].entries()) {
    assert.match(found.refusals[index], cause);
  }
  assert.deepEqual(found.sum, [32]);
});
