// What is particular to the CPU in a browser: its choice, its threads and its failures. `backendTest` runs the rest on it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sendBytes } from '../llm/support/browser.mjs';
import { modelFiles, tinyModel } from '../llm/support/models.mjs';
import { SMOLLM2 } from '../llm/support/tokenizers.mjs';
import { cpuTest, download, root, useBrowser } from './harness.mjs';

const browser = useBrowser();
const NO_WEBGPU = 'delete Navigator.prototype.gpu';
/** Makes the software adapter pass for a GPU. */
const HARDWARE = `for (const [name, value] of [['isFallbackAdapter', false], ['description', '']])
  Object.defineProperty(GPUAdapterInfo.prototype, name, { value })`;
/** Keeps each worker that the page starts. */
const WATCH_WORKERS = `globalThis.workers = [];
  globalThis.Worker = class extends Worker { constructor(...given) { super(...given); workers.push(this); } }`;

/** `backend threads features` of a runtime that has computed, or how it failed; and the CPU's files that it fetched. */
async function opening(options, pageOptions) {
  const page = await browser.open(pageOptions);
  const fetched = new Set();
  page.on('request', (request) => request.url().includes('/cpu') && fetched.add(request.url().split('/').pop()));
  const outcome = await page.evaluate(async (options) => {
    try {
      const rt = await (await import('weftml')).createRuntime(options);
      const [sum] = await rt.ones([300, 300]).mul(2).sum().read();
      return sum === 180_000 && `${rt.info.backend} ${rt.info.threads} ${rt.info.features}`;
    } catch (error) {
      return `${error.code}: ${error.message}`;
    }
  }, options);
  await page.close();
  return { outcome, fetched: [...fetched].sort() };
}

test("the CPU is chosen and never fallen into, and a GPU's user fetches none of it", async () => {
  const refused = await opening({}, { init: NO_WEBGPU });
  assert.match(refused.outcome, /^no-webgpu: .*backend: 'auto'/);
  const onGpu = [await opening({}), await opening({ backend: 'auto', threads: 1 }, { init: HARDWARE })];
  for (const { outcome } of onGpu) assert.match(outcome, /^webgpu 0/);
  for (const { fetched } of [refused, ...onGpu]) assert.deepEqual(fetched, []);

  const noDevice = `${HARDWARE}; GPUAdapter.prototype.requestDevice = () => Promise.reject(new Error('busy'))`;
  for (const init of [NO_WEBGPU, 'GPU.prototype.requestAdapter = async () => null', noDevice]) {
    const onCpu = { outcome: 'cpu 1 relaxed-simd', fetched: ['cpu-backend.wasm', 'cpu-relaxed.wasm', 'cpu.js'] };
    assert.deepEqual(await opening({ backend: 'auto' }, { init }), onCpu);
  }
  const software = "Object.defineProperty(GPUAdapterInfo.prototype, 'isFallbackAdapter', { value: true })";
  assert.match((await opening({ backend: 'auto' }, { init: software })).outcome, /^cpu/);
});

test('threads follow the cores and the isolation, and an option that could do nothing is refused', async () => {
  const cores = (count) => `Object.defineProperty(navigator, 'hardwareConcurrency', { value: ${count} })`;
  const outcome = async (options, page) => (await opening({ backend: 'cpu', ...options }, page)).outcome;
  assert.equal(await outcome({}, { init: cores(4) }), 'cpu 1 relaxed-simd');
  assert.equal(await outcome({}, { path: '/isolated', init: cores(4) }), 'cpu 4 relaxed-simd');
  assert.equal(await outcome({}, { path: '/isolated', init: cores(32) }), 'cpu 8 relaxed-simd');
  assert.match(await outcome({ threads: 2 }), /^unsupported: .*Cross-Origin-Opener-Policy/);
  assert.match(await outcome({ threads: 0 }), /^invalid-argument: .*threads/);
  assert.match(await outcome({ powerPreference: 'low-power' }), /^invalid-argument: .*powerPreference/);
  assert.match(await outcome({ backend: 'webgpu', threads: 2 }), /^invalid-argument: .*threads/);
});

test("plain SIMD serves features: 'none', and a browser with no relaxed SIMD", async () => {
  const plain = { outcome: 'cpu 1 ', fetched: ['cpu-backend.wasm', 'cpu.js', 'cpu.wasm'] };
  assert.deepEqual(await opening({ backend: 'cpu', features: 'none' }), plain);
  assert.deepEqual(await opening({ backend: 'cpu' }, { init: 'WebAssembly.validate = () => false' }), plain);
});

test('a file of the CPU that is not served is named', async (context) => {
  for (const [name, error] of [
    ['cpu.js', /^unsupported: .*cpu\.js did not load/],
    ['cpu-relaxed.wasm', /^network: .*cpu-relaxed\.wasm/],
    ['cpu-backend.wasm', /^network: .*cpu-backend\.wasm/],
  ]) {
    browser.server.routes[`/dist/${name}`] = (_, response) => response.writeHead(404).end();
    context.after(() => delete browser.server.routes[`/dist/${name}`]);
    assert.match((await opening({ backend: 'cpu' })).outcome, error);
    delete browser.server.routes[`/dist/${name}`];
  }
});

cpuTest('results and errors do not depend on the threads', async () => {
  const found = await browser.withRuntime(async ({ createRuntime, failure, values }) => {
    const work = async (threads) => {
      const rt = await createRuntime({ backend: 'cpu', threads });
      const wave = (...shape) =>
        rt
          .arange(shape.reduce((a, b) => a * b))
          .sin()
          .reshape(shape);
      const [x, heads] = [wave(150, 320), wave(1, 4, 150, 16)];
      const results = [
        x.linear(x).softmax().sum(0),
        x.slice(0, 0, 3).linear(x.cast('q4_0')),
        heads.attention(heads, heads, { causal: true }),
        heads.conv2d(wave(9, 4, 3, 3)),
      ];
      const found = [...(await Promise.all(results.map(values)))];
      found.push(await failure(() => x.indexSelect(0, rt.arange(400).cast('i32')).ready()));
      rt.dispose();
      return JSON.stringify(found);
    };
    return [await work(1), await work(2), await work(7)];
  });
  assert.match(found[0], /150/);
  assert.equal(new Set(found).size, 1);
});

cpuTest('the page runs while the threads compute', async () => {
  const order = await browser.withRuntime(async ({ rt }) => {
    const order = [];
    const x = rt.ones([1024, 1024]);
    const done = x.matmul(x).matmul(x).ready();
    setTimeout(() => order.push('timer'));
    await done.then(() => order.push('product'));
    return order;
  });
  assert.deepEqual(order, ['timer', 'product']);
});

cpuTest('it has no device and no buffers, takes pictures, and lets a read outlive it', async () => {
  const found = await browser.withRuntime(async ({ rt, failure, values }) => {
    const canvas = new OffscreenCanvas(1, 1).getContext('2d');
    canvas.fillStyle = 'rgb(255 0 51)';
    canvas.fillRect(0, 0, 1, 1);
    const image = rt.fromImage(canvas.canvas);
    const refusals = [await failure(() => rt.device), await failure(() => image.gpuBuffer())];
    const pixel = values(image.mul(255).round());
    rt.dispose();
    return { refusals, pixel: await pixel, later: await failure(() => rt.zeros([1])) };
  });
  for (const refusal of found.refusals) assert.match(refusal, /^unsupported: .*CPU/);
  assert.deepEqual(found.pixel, [255, 0, 51, 255]);
  assert.match(found.later, /^disposed/);
});

cpuTest('running out of memory fails what needed it, and loses nothing', async () => {
  const init = "Object.defineProperty(navigator, 'deviceMemory', { value: 0.25 })";
  const body = async ({ rt, failure, values }) => {
    const kept = rt.tensor([1, 2]);
    const failures = [
      await failure(() => rt.ones([2 ** 26]).ready()),
      await failure(() => rt.tensor(new Float32Array(2 ** 26)).ready()),
    ];
    return { failures, kept: await values(kept.add(rt.ones([2 ** 24]).sum())) };
  };
  const { failures, kept } = await browser.withRuntime(body, undefined, { init });
  for (const message of failures) assert.match(message, /^out-of-memory: .*268435456 bytes/);
  assert.deepEqual(kept, [2 ** 24, 2 ** 24 + 2]);
});

cpuTest('tensors past 2 GiB of addresses are computed, written and read', async () => {
  const init = "Object.defineProperty(navigator, 'deviceMemory', { value: 8 })";
  const body = async ({ rt, values }) => {
    const low = rt.zeros([2 ** 29 + 1024]);
    await low.ready();
    const high = rt.tensor(new Float32Array(512 * 512).fill(2), { shape: [512, 512] });
    return values(rt.concat([high.matmul(high).mean().reshape([1]), low.slice(0, -1).add(1)], 0));
  };
  assert.deepEqual(await browser.withRuntime(body, undefined, { init }), [2048, 1]);
});

cpuTest('a worker that dies rejects every pending and later call, and a new runtime works', async () => {
  const body = async ({ rt, createRuntime, failure, values }, victim) => {
    const x = rt.ones([1024, 1024]);
    await x.ready();
    const long = Array.from({ length: 200 }).reduce((product) => product.matmul(x).mul(2 ** -10), x);
    const pending = [() => long.read(), () => x.add(1).ready()].map(failure);
    workers[victim].terminate();
    const failures = [...(await Promise.all(pending)), await failure(() => x.read())];
    return { failures, fresh: await values((await createRuntime({ backend: 'cpu' })).tensor([1]).add(1)) };
  };
  for (const victim of [0, 2]) {
    const { failures, fresh } = await browser.withRuntime(body, victim, { init: WATCH_WORKERS });
    for (const message of failures) assert.match(message, /^device-lost: .*thread/);
    assert.deepEqual(fresh, [2]);
  }
});

test('a model that does not fit is refused with the sizes, before its weights are fetched', async () => {
  const files = modelFiles(tinyModel('llama', { max_position_embeddings: 2 ** 20 }));
  const ranges = [];
  browser.server.routes['/large/*'] = (request, response, name) => {
    if (name === 'model.safetensors' && request.method === 'GET') ranges.push(request.headers.range);
    sendBytes(request, response, files[name]);
  };
  const outcome = await browser.run(
    async () => {
      const { loadModel, outcome } = await import('/tests/llm/support/page.mjs');
      return outcome(loadModel('/large/', { backend: 'cpu', cache: false, contextLength: 2 ** 20 }));
    },
    undefined,
    { init: "Object.defineProperty(navigator, 'deviceMemory', { value: 0.25 })" },
  );
  assert.match(outcome, /^out-of-memory: the model needs [\d,]+ MB .* the CPU has 201 MB free/);
  for (const range of ranges) assert.match(range, /^bytes=\d+-\d+$/);
});

test("with no WebGPU, the README's chat example answers from SmolLM2", async (context) => {
  const names = ['config', 'generation_config', 'tokenizer', 'tokenizer_config'].map((name) => `${name}.json`);
  await download(SMOLLM2, [...names, 'model.safetensors']);
  const [, example] = /^```js\n(.*?)^```/ms.exec(readFileSync(join(root, 'README.md'), 'utf8'));
  const code = example
    .replace(`{ repo: '${SMOLLM2}' }`, `'/models/${SMOLLM2}/'`)
    .replace('{ maxTokens', '{ temperature: 0, maxTokens');
  const body = async (code) => {
    await import(URL.createObjectURL(new Blob([code], { type: 'text/javascript' })));
    return document.body.textContent;
  };
  const text = await browser.run(body, code, { init: NO_WEBGPU });
  context.diagnostic(text);
  assert.match(text, /sky.* blue.*(scatter|light)/is);
});
