// The second browser: the demo's self-check, a tiny model, and what Firefox does in its own way.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { build } from 'vite';
import { launchFirefox } from '../../scripts/lib/firefox.mjs';
import { assertClose, everyFourth, fixture, sendBytes } from '../llm/support/browser.mjs';
import { modelFiles, PROMPT, tinyModel } from '../llm/support/models.mjs';
import { PAGE_ROUTES, root, serve } from './harness.mjs';

const demo = join(root, 'target/firefox-test');
const files = modelFiles(tinyModel('llama'));
/** As in Chromium's tests of architectures. */
const LOGIT_BOUND = 0.01;
let [browser, server, page] = [];
let online = true;

before(async () => {
  server = await serve({
    ...PAGE_ROUTES,
    '/demo/*': demo,
    '/model/*': (request, response, name) => (online ? sendBytes(request, response, files[name]) : response.destroy()),
  });
  browser = await launchFirefox();
  page = await browser.newPage();
  await page.goto(server.url);
  await page.evaluate(async () => {
    globalThis.weft = {
      ...(await import('/tests/llm/support/page.mjs')),
      ...(await import('/tests/browser/page.mjs')),
    };
    globalThis.rt = await weft.createRuntime();
  });
});
after(async () => {
  await browser?.close();
  server?.close();
});

test('a tiny model matches transformers, loads again from the cache, and generates in a worker too', async () => {
  const run = (worker) =>
    page.evaluate(
      async (worker, prompt) => {
        const model = await weft.loadModel('/model/', {
          contextLength: 128,
          ...(worker ? { worker } : { runtime: rt }),
        });
        const logits = [...(await model.logits(prompt))];
        const { tokens } = await weft.collect(model.generate(prompt, { maxTokens: 3, temperature: 0 }));
        model.dispose();
        return { logits, tokens };
      },
      worker,
      PROMPT,
    );
  for (const worker of [false, true]) {
    const { logits, tokens } = await run(worker);
    assertClose(everyFourth(logits), fixture('tiny').llama.transformers, LOGIT_BOUND);
    assert.deepEqual([tokens[0], tokens.length], [logits.indexOf(Math.max(...logits)), 3]);
    online = false;
  }
  online = true;
  assert.equal(await page.evaluate(() => weft.clearCache().then(() => weft.cacheSize())), 0);
});

test('the queue is polled while a read or a decoding step waits, and only then', async () => {
  const polls = await page.evaluate(async () => {
    const model = await weft.loadModel('/model/', { runtime: rt, cache: false, contextLength: 128 });
    const [{ submit }, { mapAsync }] = [GPUQueue.prototype, GPUBuffer.prototype];
    let count = 0;
    GPUQueue.prototype.submit = function (commands) {
      if (commands.length === 0) count++;
      return submit.call(this, commands);
    };
    // A read that outlasts a period of the polling, however fast the GPU is.
    GPUBuffer.prototype.mapAsync = function (...range) {
      return mapAsync.apply(this, range).then(() => weft.sleep(10));
    };
    const during = async (work) => {
      count = 0;
      await work();
      return count;
    };
    const polls = {
      read: await during(() => rt.tensor([1]).read()),
      idle: await during(() => weft.sleep(30)),
      decoding: await during(() => weft.collect(model.generate([1], { maxTokens: 1 }))),
    };
    [GPUQueue.prototype.submit, GPUBuffer.prototype.mapAsync] = [submit, mapAsync];
    model.dispose();
    return polls;
  });
  assert.ok(polls.read > 0 && polls.decoding > 0 && polls.idle === 0, JSON.stringify(polls));
});

test('fromImage takes an ImageData, a video and a video frame', async () => {
  const opaque = [255, 0, 51, 255, 0, 102, 0, 255];
  const translucent = [200, 100, 51, 3, 9, 8, 7, 0];
  const found = await page.evaluate(
    async (opaque, translucent) => {
      const pixels = (bytes) => new ImageData(Uint8ClampedArray.from(bytes), 1);
      const canvas = Object.assign(document.createElement('canvas'), { width: 1, height: 2 });
      const paint = () => canvas.getContext('2d').putImageData(pixels(opaque), 0, 0);
      paint();
      const video = Object.assign(document.createElement('video'), { muted: true, srcObject: canvas.captureStream() });
      const painting = setInterval(paint, 20);
      await video.play().finally(() => clearInterval(painting));
      const frame = new VideoFrame(canvas, { timestamp: 0 });
      const tensors = [pixels(translucent), video, frame].map((source) => rt.fromImage(source));
      frame.close();
      return Promise.all(tensors.map(async (tensor) => [[...tensor.shape], await weft.values(tensor)]));
    },
    opaque,
    translucent,
  );
  for (const [index, bytes] of [translucent, opaque, opaque].entries()) {
    assert.deepEqual(found[index][0], [2, 1, 4]);
    assertClose(
      found[index][1],
      bytes.map((byte) => byte / 255),
      1e-6,
    );
  }
});

test('a lost device is device-lost, and a refused shader still gpu', async () => {
  const { lost, refused } = await page.evaluate(async () => {
    const lost = [];
    for (const destroyFirst of [true, false]) {
      const rt = await weft.createRuntime();
      const x = rt.tensor([1, 2]);
      if (destroyFirst) rt.device.destroy();
      const pending = [() => x.add(1).read(), () => x.mul(3).ready()].map(weft.failure);
      rt.device.destroy();
      lost.push(...(await Promise.all(pending)), await weft.failure(() => x.read()));
    }
    const rt = await weft.createRuntime();
    rt.device.createShaderModule = () => GPUDevice.prototype.createShaderModule.call(rt.device, { code: 'nonsense' });
    return { lost, refused: await weft.failure(() => rt.tensor([1]).add(1).read()) };
  });
  for (const message of lost) assert.match(message, /^device-lost: /);
  assert.match(refused, /^gpu: /);
});

// Not with `worker`: under remote control, and only then, Firefox now and again never starts a worker's own worker.
test('the CPU matches transformers, with threads and without', async () => {
  const body = async (options, prompt) => {
    const model = await (await import('weftml/llm')).loadModel('/model/', options);
    return [...(await model.logits(prompt).finally(() => model.dispose()))];
  };
  for (const [path, threads] of Object.entries({ '/': 1, '/isolated': 3 })) {
    await page.goto(server.url + path);
    const logits = await page.evaluate(body, { backend: 'cpu', threads, cache: false }, PROMPT);
    assertClose(everyFourth(logits), fixture('tiny').llama.transformers, LOGIT_BOUND);
  }
});

test("the demo's self-check passes", async () => {
  await build({ root: join(root, 'www'), logLevel: 'error', build: { outDir: demo } });
  await page.goto(`${server.url}/demo/?backend=webgpu#device`);
  await page.waitForSelector('#check', { visible: true });
  await page.click('#check');
  await page.waitForFunction(() => document.querySelector('#device-status').textContent === 'Done.', {
    timeout: 240_000,
  });
  const findings = await page.$eval('#findings', (list) => list.textContent);
  assert.match(findings, /Wide sortpassedf32 matmul[\d.,]+ GFLOP\/s/);
  assert.doesNotMatch(findings, /FAILED/);
});
