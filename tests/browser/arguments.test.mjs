// No call can trap the wasm: each mistake is a WeftError that names it, and the runtime works afterwards.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeSyntheticModel } from '../../bench/synthetic.mjs';
import { root, slowBackendTest, useBrowser } from './harness.mjs';

const model = join(root, 'target/arguments-test/tiny.gguf');
const browser = useBrowser({ routes: { '/tiny.gguf': model } });

// Each call's source runs in the page, with `x` a 2 × 2 tensor.
const MISTAKES = [
  [({ rt }) => rt.tensor('1'), /^invalid-argument: tensor: data must be a number, but is "1"/],
  [({ rt }) => rt.tensor([[1, 2], [3]]), /^invalid-argument: tensor: data\[1\].*ragged/],
  [({ rt }) => rt.tensor([1, [2]]), /^invalid-argument: tensor: data\[1\] must be a number/],
  [({ rt }) => rt.tensor([1, null]), /^invalid-argument: tensor: data\[1\]/],
  [({ rt }) => rt.tensor([1.5], { dtype: 'i32' }), /^invalid-argument: tensor: data\[0\].*fits i32/],
  [({ rt }) => rt.tensor(Uint32Array.of(2 ** 31)), /^invalid-argument: tensor: data\[0\].*fits i32/],
  [({ rt }) => rt.tensor(Uint8Array.of(200)), /^invalid-argument: .*Uint8Array.*give a dtype/],
  [({ rt }) => rt.tensor([1, 2], { shape: [3] }), /^invalid-argument: .*2 values.*\[3\]/],
  [({ rt }) => rt.tensor([1], { shap: [1] }), /^invalid-argument: tensor: unknown option "shap"/],
  [({ rt }) => rt.tensor([1], [1]), /^invalid-argument: tensor: the options must be an object/],
  [({ rt }) => rt.tensor([1], { dtype: 'float32' }), /^invalid-argument: tensor: dtype.*float32/],
  [({ rt }) => rt.tensor([1], { dtype: 'q4_0' }), /^invalid-argument: .*multiple of 32/],
  [({ rt }) => rt.tensor(new Uint8Array(17), { dtype: 'q4_0', shape: [32] }), /^invalid-argument: .*18 bytes.*17/],
  [({ rt, detached }) => rt.tensor(detached), /^invalid-argument: .*detached/],
  [({ rt, cycle }) => rt.tensor(cycle), /^invalid-argument: .*nests/],
  [({ rt }) => rt.zeros([1.5]), /^invalid-argument: zeros: shape.*1\.5/],
  [({ rt }) => rt.zeros([-1]), /^invalid-argument: zeros: shape.*-1/],
  [({ rt }) => rt.zeros([NaN]), /^invalid-argument: zeros: shape.*NaN/],
  [({ rt }) => rt.zeros([2 ** 32 + 1]), /^invalid-argument: zeros: shape.*4294967297/],
  [({ rt }) => rt.zeros([65536, 65536]), /^(invalid-argument|unsupported): zeros: .*65536/],
  [({ rt }) => rt.zeros([1, 1, 1, 1, 1, 1, 1]), /^(invalid-argument|unsupported): zeros: /],
  [({ x }) => x.reshape([3]), /^invalid-argument: reshape: .*\[3\]/],
  [({ x }) => x.softmax(2), /^invalid-argument: softmax: .*axis 2/],
  [({ x }) => x.slice(0, 0, 2, 0), /^invalid-argument: slice: .*step/],
  [({ x }) => x.add([1]), /^invalid-argument: add: other must be a tensor/],
  [({ x }) => x.add(), /^invalid-argument: add: other is missing/],
  [({ x }) => x.add.call({}, x), /^invalid-argument: add: the tensor must be a tensor/],
  [({ x, rt }) => x.matmul(rt.zeros([3, 3])), /^invalid-argument: matmul: .*\[2, 2\].*\[3, 3\]/],
  [({ x }) => x.rmsNorm(undefined, { epsilon: 1 }), /^invalid-argument: rmsNorm: unknown option epsilon/],
  [({ x }) => x.rmsNorm(undefined, { eps: '1' }), /^invalid-argument: rmsNorm: eps/],
  [({ x, disposed }) => x.add(disposed), /^disposed: add: other/],
  [({ disposed }) => disposed.read(), /^disposed: read: /],
  [({ x, foreign }) => x.add(foreign), /^invalid-argument: add: other belongs to another runtime/],
  [({ x, rt }) => x.getRows(rt.tensor(Int32Array.of(2))).read(), /^invalid-argument: getRows: index 2/],
  [({ x, rt }) => rt.concat([x, 1]), /^invalid-argument: concat: tensors\[1\]/],
  [({ x, rt }) => rt.compile((x) => x.read())(x), /^invalid-argument: read\(\).*inside compile/],
  [({ x, rt }) => rt.compile(async (x) => x)(x), /^invalid-argument: compile: .*async/],
  [({ rt, cycle }) => rt.compile(() => {})(cycle), /^invalid-argument: .*contains itself/],
  [({ rt, foreign }) => rt.compile(() => foreign)(), /^invalid-argument: compile: a result.*another runtime/],
  [({ x, rt }) => rt.compile((x, k) => x.mul(1 - k))(x, 0.25), /^invalid-argument: compile: .*0\.25.*`static`/],
  [({ x, rt }) => rt.compile((x, k) => x.mul(k + 1))(x, 0.25), /^invalid-argument: compile: .*`static`/],
  [({ x, rt }) => rt.compile((x, k) => (k > 0 ? x : k))(x, 0.25), /^invalid-argument: compile: .*`static`/],
  [({ x }) => x.mul(x * 2), /^invalid-argument: a tensor cannot be used as a number/],
  [({ x }) => x.topK(1, { sorted: false }), /^invalid-argument: topK: .*sorted/],
  [({ x }) => x.argmax(1, { keepDims: true }), /^invalid-argument: argmax: .*keepDims/],
  [({ x }) => x.add(x, { alpha: 5 }), /^invalid-argument: add: .*alpha/],
  [({ rt }) => rt.scope(async () => {}), /^invalid-argument: scope: .*async/],
  [({ rt }) => rt.fromImage('cat.png'), /^invalid-argument: fromImage: source/],
  [({ rt }) => rt.fromImage(new Image()), /^invalid-argument: fromImage: .*not loaded/],
  [({ createRuntime }) => createRuntime({ features: 'all' }), /^invalid-argument: createRuntime: features/],
  [({ Tensor }) => new Tensor(), /^invalid-argument: .*rt\.tensor/],
];

test('each mistake is named', async () => {
  const body = async (tools, sources) => {
    const { rt, createRuntime, failure, values } = tools;
    const [x, disposed, detached, cycle] = [rt.ones([2, 2]), rt.ones([1]), new Float32Array(4), []];
    disposed.dispose();
    detached.buffer.transfer();
    cycle.push(cycle);
    const scene = { ...tools, x, disposed, detached, cycle, foreign: (await createRuntime()).ones([1]) };
    const messages = [];
    for (const source of sources) messages.push(await failure(() => new Function(`return ${source}`)()(scene)));
    return { messages, after: await values(x.matmul(x)) };
  };
  const { messages, after } = await browser.withRuntime(
    body,
    MISTAKES.map(([call]) => String(call)),
  );
  const wrong = MISTAKES.flatMap(([call, pattern], index) =>
    pattern.test(messages[index]) ? [] : `${call} gave ${messages[index]}`,
  );
  assert.deepEqual(wrong, []);
  assert.deepEqual(after, [2, 2, 2, 2]);
});

test('every method of a tensor and a runtime refuses an argument that it has no place for', async () => {
  const { count, lax } = await browser.withRuntime(async ({ rt, failure }) => {
    const surplus = [...Array(12), { stray: 1 }];
    const methods = [rt.ones([2]), rt].flatMap((owner) => {
      const names = Object.getOwnPropertyNames(Object.getPrototypeOf(owner));
      // `dispose` may be a callback, and `explain` takes any count of tensors.
      const isChecked = (name) => !['constructor', 'dispose', 'explain'].includes(name);
      return names.filter((name) => typeof owner[name] === 'function' && isChecked(name)).map((name) => [owner, name]);
    });
    const lax = [];
    for (const [owner, name] of methods) {
      const message = await failure(() => owner[name](...surplus));
      if (!/^invalid-argument: .*stray/.test(message)) lax.push(`${name}: ${message}`);
    }
    return { count: methods.length, lax };
  });
  assert.deepEqual(lax, []);
  assert.ok(count > 130);
});

// FUZZ_SEED and FUZZ_CALLS widen the search. A dev build also traps on arithmetic overflow.
const seed = Number(process.env.FUZZ_SEED ?? 1);
const calls = Number(process.env.FUZZ_CALLS ?? 120_000);

slowBackendTest('seeded random calls to tensors and runtimes fail only with WeftErrors', async () => {
  const body = async (tools, settings) =>
    (await import('/tests/browser/random-calls.mjs')).tensorCalls(tools, settings);
  const { escapes, neverSucceeded, after } = await browser.withRuntime(body, { seed, calls });
  assert.deepEqual(escapes, []);
  assert.ok(neverSucceeded.length < 8, `these never got valid arguments: ${neverSucceeded}`);
  assert.deepEqual(after, [2, 4]);
});

slowBackendTest('seeded random calls to models fail only with WeftErrors', async () => {
  writeSyntheticModel('tiny-f16', model);
  const body = async (tools, settings) => (await import('/tests/browser/random-calls.mjs')).modelCalls(tools, settings);
  assert.deepEqual(await browser.withRuntime(body, { seed, calls: calls / 40 }), { escapes: [], after: [97] });
});
