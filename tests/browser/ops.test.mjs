// The JavaScript methods of the ops. Their values are tested in Rust, by tests/ops; this tests how arguments get there.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { backendTest, useBrowser } from './harness.mjs';

const browser = useBrowser();

backendTest('every op of the manual is a method that reaches the op of its name', async () => {
  const manual = readFileSync(new URL('../../docs/ops.md', import.meta.url), 'utf8');
  const names = Array.from(manual.split('<!-- Generated')[1].matchAll(/^\| `(\w+)\(/gm), (match) => match[1]);
  assert.ok(names.length > 100);
  const strays = await browser.withRuntime(async ({ rt }, names) => {
    const x = rt.zeros([2, 2]);
    return names.filter((name) => {
      try {
        return !rt.supports(name) || !(name in x ? x[name]() : rt[name]());
      } catch (error) {
        return error.code !== 'invalid-argument' || !error.message.startsWith(`${name}:`);
      }
    });
  }, names);
  assert.deepEqual(strays, []);
});

backendTest('arguments and options arrive in their places', async () => {
  const results = await browser.withRuntime(async ({ rt }) => {
    const [image, ids] = [rt.zeros([1, 4, 6, 6]), rt.zeros([3], 'i32')];
    const [tokens, keys, state] = [rt.zeros([1, 5, 2, 3]), rt.zeros([1, 5, 1, 8]), rt.zeros([1, 2, 3, 8])];
    const rates = rt.zeros([1, 5, 2]);
    return [
      [rt.arange(5), 'f32 5'],
      [rt.arange(5, 'i32'), 'i32 5'],
      [rt.arange(2, 5), 'f32 3'],
      [rt.arange(9, 0, -2, { dtype: 'i64' }), 'i64 5'],
      [image.sum([2, 3], { keepdim: true }), 'f32 1,4,1,1'],
      [image.var(1, { correction: 0 }), 'f32 1,6,6'],
      [image.clamp(undefined, 1).gt(0).any(), 'bool '],
      [image.topK(2).indices, 'i32 1,4,6,2'],
      [image.sort({ descending: true }).values, 'f32 1,4,6,6'],
      [image.swiglu(), 'f32 1,4,6,3'],
      [image.indexSelect(1, ids), 'f32 1,3,6,6'],
      [image.pad([1, 2], { mode: 'reflect' }).roll(1, -1).flip(2).tril(1, { fill: 1 }), 'f32 1,4,6,9'],
      [ids.repeat([2, 2]), 'i32 2,6'],
      [image.groupNorm(2, rt.ones([4]), undefined, { eps: 1 }), 'f32 1,4,6,6'],
      [image.conv2d(rt.zeros([8, 2, 3, 3]), rt.zeros([8]), { groups: 2, stride: [2, 1] }), 'f32 1,8,2,4'],
      [image.convTranspose2d(rt.zeros([4, 3, 2, 2]), undefined, { stride: 2, outputPadding: 1 }), 'f32 1,3,13,13'],
      [image.maxPool2d({ kernelSize: 2 }), 'f32 1,4,3,3'],
      [image.interpolate({ size: [2, 9], mode: 'bicubic', antialias: true }), 'f32 1,4,2,9'],
      [tokens.ssmScan(rates, rt.zeros([2, 1]), keys, keys, state).state, 'f32 1,2,3,8'],
      [keys.gatedDeltaNet(keys, tokens, rt.zeros([1, 5, 2, 1]), rates, state).output, 'f32 1,5,2,3'],
      [ids.timestepEmbedding(8, { maxPeriod: 100 }), 'f32 3,8'],
    ].map(([tensor, expected]) => [`${tensor.dtype} ${tensor.shape}`, expected]);
  });
  for (const [found, expected] of results) assert.equal(found, expected);
});

test('supports answers for this device with nothing allocated', async () => {
  const answers = await browser.run(async () => {
    const rt = await (await import('weftml')).createRuntime({ limits: 'default' });
    const table = { shape: [151936, 896], dtype: 'q8_0' };
    return [
      rt.supports('linear', [{ shape: [1, 896] }, table]),
      rt.supports('softmax', [table]),
      rt.supports('cast', [{ shape: [256] }], { dtype: 'q4_k' }),
      rt.supports('getRows', [
        { shape: [4, 256], dtype: 'q9_9' },
        { shape: [1], dtype: 'i32' },
      ]),
      rt.supports('teleport'),
      rt.stats().liveBytes,
    ];
  });
  assert.deepEqual(answers, [true, false, false, false, false, 0]);
});
