// onnxruntime's interface, and `loadOnnx`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeOnnxCases } from '../../scripts/lib/onnx-cases.mjs';
import { readCases } from '../../scripts/onnx/cases.mjs';
import { backendTest, cache, cpuTest, root } from '../browser/harness.mjs';
import { runCases } from './page.mjs';
import { useCases } from './support.mjs';

const withCases = useCases();
const withGraphs = (...rest) => withCases('graphs', ...rest);

backendTest('a session has names and metadata, gives what is fetched, and ends at release', async () => {
  const found = await withGraphs(async ({ ort, provider, named, ortFeeds, difference, failure }) => {
    const it = named('linear');
    const options = {
      executionProviders: [{ name: provider }],
      freeDimensionOverrides: { n: 3 },
      graphOptimizationLevel: 'all',
    };
    const { buffer, byteOffset, byteLength } = it.model;
    const session = await ort.InferenceSession.create(buffer, byteOffset, byteLength, options);
    const feeds = ortFeeds(ort, it.feeds);
    const target = new ort.Tensor(new Float32Array(24), [3, 8]);
    const [listed, filled] = await Promise.all([session.run(feeds, ['twice']), session.run(feeds, { y: target })]);
    const run = (...rest) => failure(() => session.run(...rest));
    const failures = [
      await run({ x: new ort.Tensor(new Float32Array(64), [2, 32]) }),
      await run({ x: new ort.Tensor(new Int32Array(96), [3, 32]) }),
      await run({ ...feeds, z: feeds.x }),
      await run({ x: [1] }),
      await run(feeds, { y: new ort.Tensor(new Float32Array(8)) }),
      await run(feeds, { speed: 1 }),
    ];
    const pending = failure(() => session.run({ x: feeds.x }).then(() => session.run(feeds)));
    await session.release();
    return {
      metadata: [session.inputNames, session.outputNames, session.outputMetadata[0]],
      keys: [Object.keys(listed), Object.keys(filled), filled.y === target],
      differences: [difference(listed.twice, it.outputs[1], it), difference(target, it.outputs[0], it)],
      failures: [...failures, await pending],
    };
  });
  assert.deepEqual(found.metadata, [
    ['x'],
    ['y', 'twice'],
    { name: 'y', isTensor: true, type: 'float32', shape: [3, 8] },
  ]);
  assert.deepEqual(found.keys, [['twice'], ['y'], true]);
  assert.deepEqual(found.differences, [undefined, undefined]);
  const causes = [
    /\[3, 32\], but has \[2, 32\]/,
    /float32, but is int32/,
    /unknown input "z"/,
    /must be a Tensor/,
    /fetch "y"/,
    /"speed"/,
  ];
  for (const [nth, cause] of causes.entries())
    assert.match(found.failures[nth], new RegExp(`^invalid-argument: .*${cause.source}`));
  assert.match(found.failures.at(-1), /^disposed/);
});

test('inputs and outputs stay on the GPU', async () => {
  const { locations, differences } = await withGraphs(async ({ ort, named, arrayOf, difference }) => {
    const it = named('linear');
    const options = { executionProviders: ['webgpu'], preferredOutputLocation: { twice: 'gpu-buffer' } };
    const session = await ort.InferenceSession.create(it.model, options);
    const device = await ort.env.webgpu.device;
    const onGpu = (values, dims) => {
      const buffer = device.createBuffer({
        size: values.byteLength,
        usage: GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
      });
      device.queue.writeBuffer(buffer, 0, values);
      return ort.Tensor.fromGpuBuffer(buffer, { dataType: 'float32', dims });
    };
    const quarters = onGpu(
      arrayOf(it.feeds.x).map((value) => value / 4),
      [3, 32],
    );
    const first = await session.run({ x: quarters });
    const own = onGpu(new Float32Array(96), [3, 32]);
    await session.run({ x: first.twice }, { twice: own });
    const last = await session.run({ x: own });
    const locations = [first.y.location, first.twice.location];
    first.twice.dispose();
    await session.release();
    await last.twice.getData(true);
    return { locations, differences: [last.y, last.twice].map((found, nth) => difference(found, it.outputs[nth], it)) };
  });
  assert.deepEqual(locations, ['cpu', 'gpu-buffer']);
  assert.deepEqual(differences, [undefined, undefined]);
});

test('providers are tried in order, and options that cannot work are refused', async () => {
  const body = async ({ ort, named, failure }) => {
    navigator.gpu.requestAdapter = async () => null;
    const create = (options) => failure(() => ort.InferenceSession.create(named('linear').model, options));
    return [
      await create({ executionProviders: ['webnn', 'webgpu', 'wasm'] }),
      await create({ executionProviders: ['webgpu'] }),
      await create({ preferredOutputLocation: 'gpu-buffer' }),
      await create({ optimizedModelFilePath: 'a.onnx' }),
      await create({ executionProvider: 'wasm' }),
    ];
  };
  const causes = [
    /^no error$/,
    /^no-webgpu/,
    /^invalid-argument: .*on the CPU/,
    /^unsupported: .*optimizedModelFilePath/,
    /unknown option/,
  ];
  for (const [nth, found] of (await withGraphs(body)).entries()) assert.match(found, causes[nth]);
});

cpuTest('external data comes from beside the model or from externalData, and never from elsewhere', async () => {
  const { differences, lacking, cut, outside } = await withGraphs(
    async ({ ort, rt, cases, named, ortFeeds, difference, failure }) => {
      const [it, path] = [named('external data'), 'external.onnx.data'];
      const [model, data] = await Promise.all(
        [it.model, `${it.model}.data`].map(async (url) => (await fetch(url)).bytes()),
      );
      const differences = [];
      for (const given of [data, data.buffer, new Blob([data]), `${it.model}.data`]) {
        const session = await ort.InferenceSession.create(model, {
          externalData: [{ path: `./${path}`, data: given }],
        });
        differences.push(difference((await session.run(ortFeeds(ort, it.feeds))).y, it.outputs[0], it));
      }
      const files = (bytes) => [new File([data], path), new File([bytes], 'external.onnx')];
      const { y } = await (await ort.loadOnnx(rt, files(model)))({
        x: rt.tensor(ortFeeds(ort, it.feeds).x.data, { shape: [3, 32] }),
      });
      differences.push(difference({ type: 'float32', dims: y.shape, data: await y.read() }, it.outputs[0], it));
      const escapes = cases.filter(({ name }) => name.startsWith('bad: outside'));
      return {
        differences,
        lacking: await failure(() => ort.InferenceSession.create(model)),
        cut: await failure(() =>
          ort.InferenceSession.create(model, { externalData: [{ path, data: data.subarray(1) }] }),
        ),
        outside: await Promise.all(escapes.map((it) => failure(() => ort.loadOnnx(rt, files(it.model))))),
      };
    },
  );
  assert.deepEqual(differences, Array(5).fill(undefined));
  assert.match(lacking, /^invalid-argument: .*"external.onnx.data".*externalData/);
  assert.match(cut, /^bad-file: external.onnx.data is cut short/);
  assert.equal(outside.length, 5);
  for (const found of outside) assert.match(found, /^bad-file: .*outside its folder/);
});

test('in Node a model loads from a path, with the file beside it', async () => {
  await writeOnnxCases('graphs');
  const [ort, cases] = [
    await import(join(root, 'dist/onnx.js')),
    await readCases(cache, 'graphs', async (path) => new Uint8Array(readFileSync(path)).buffer),
  ];
  const found = await runCases(
    ort,
    { info: { backend: 'cpu' } },
    cases.filter(({ name }) => name === 'external data'),
  );
  assert.deepEqual(found, { passed: ['external data'], refused: [], wrong: [] });
});

test('a transformer layer is three kernels with no read-back, and another length compiles no shader', async () => {
  const runs = await withGraphs(async ({ ort, rt, named, arrayOf }) => {
    const [model, runs] = [await ort.loadOnnx(rt, named('a layer').model), []];
    for (const { feeds } of ['a layer', 'a layer 2', 'a layer 3', 'a layer'].map(named)) {
      const [x, mask] = [feeds.x, feeds.mask].map((it) => rt.tensor(arrayOf(it), { shape: it.dims }));
      const before = rt.stats();
      await model({ x, mask });
      runs.push(['dispatches', 'readbacks', 'pipelinesCreated'].map((key) => rt.stats()[key] - before[key]));
    }
    return runs;
  });
  assert.deepEqual(runs, [[3, 0, 3], ...Array(3).fill([3, 0, 0])]);
});

backendTest('loadOnnx reports progress, stops at an abort, and frees what it took', async () => {
  const found = await withGraphs(async ({ ort, rt, named, failure }) => {
    const [progress, stop, x] = [[], new AbortController(), rt.tensor([1, 2])];
    const before = rt.stats().liveBytes;
    const model = await ort.loadOnnx(rt, named('external data').model, { onProgress: (it) => progress.push(it) });
    const loops = await ort.loadOnnx(rt, named('nested loops').model);
    const running = loops({ x }, { signal: stop.signal }).catch((reason) => reason);
    stop.abort('enough');
    const aborted = [
      await running,
      await ort.loadOnnx(rt, named('linear').model, { signal: stop.signal }).catch((it) => it),
    ];
    const failures = [
      await failure(() => model({})),
      await failure(() => model({ x })),
      await failure(() => model({ x: [1] })),
    ];
    for (const it of [model, loops]) it.dispose();
    return { inputs: model.inputs, last: progress.at(-1), aborted, failures, kept: rt.stats().liveBytes - before };
  });
  assert.deepEqual(found.inputs, [{ name: 'x', dtype: 'f32', shape: ['n', 32] }]);
  assert.ok(found.last.loaded === found.last.total && found.last.total > 1024);
  assert.deepEqual([found.aborted, found.kept], [['enough', 'enough'], 0]);
  for (const [nth, cause] of [/lack x/, /\[n, 32\]/, /a tensor/].entries()) assert.match(found.failures[nth], cause);
});
