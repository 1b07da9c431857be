// Browsers and GPUs that misbehave. The faults are injected by wrapping WebGPU's own methods.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { useBrowser } from './harness.mjs';

const browser = useBrowser({ routes: { '/page.wasm': (_, response) => response.end('<!doctype html>') } });

/** How `createRuntime` ends in a page that `init` has changed. */
function opening(init, options) {
  const body = async (options) => {
    const [{ createRuntime }, { failure }] = [await import('weftml'), await import('/tests/browser/page.mjs')];
    return failure(async () => (await createRuntime(options)).tensor([1]).add(1).read());
  };
  return browser.run(body, options, { init });
}

test('a browser with no usable WebGPU gets a typed error', async () => {
  assert.match(await opening('delete Navigator.prototype.gpu'), /^no-webgpu: .*navigator\.gpu is missing/);
  assert.match(await opening('GPU.prototype.requestAdapter = async () => null'), /^no-webgpu: .*no GPU adapter/);
  assert.match(await opening("GPU.prototype.requestAdapter = () => Promise.reject(new Error('x'))"), /^no-webgpu: /);
  const refusing =
    "GPUAdapter.prototype.requestDevice = () => Promise.reject(new DOMException('busy', 'OperationError'))";
  assert.match(await opening(refusing), /^no-webgpu: .*no device/);
});

test('a browser that leaves out adapter information or newer limits works', async () => {
  const withoutFields = 'for (const key of Object.keys(GPUAdapterInfo.prototype)) delete GPUAdapterInfo.prototype[key]';
  assert.equal(await opening(withoutFields), 'no error');
  assert.equal(await opening('delete GPUAdapter.prototype.info; delete GPUDevice.prototype.adapterInfo'), 'no error');
  const olderLimits = () => {
    const unknown = Object.keys(GPUSupportedLimits.prototype).filter((key) =>
      /In(Vertex|Fragment)Stage|Immediate/.test(key),
    );
    for (const key of unknown) delete GPUSupportedLimits.prototype[key];
    const { requestDevice } = GPUAdapter.prototype;
    GPUAdapter.prototype.requestDevice = function (descriptor) {
      const asked = unknown.find((key) => descriptor.requiredLimits?.[key] !== undefined);
      return asked ? Promise.reject(new DOMException(`unknown limit ${asked}`)) : requestDevice.call(this, descriptor);
    };
  };
  assert.equal(await opening(olderLimits), 'no error');
});

test('packed dot products are used, unless they are missing, emulated or give a wrong answer', async () => {
  const used = (init) =>
    browser.withRuntime(
      async ({ rt }) => {
        const product = rt.ones([1, 32]).linear(rt.full([1, 32], 127, 'q8_0'));
        const shaders = rt.explain(product).dispatches.map(({ shader }) => shader);
        const [sum] = await product.read();
        return [rt.info.features.includes('packed_4x8_integer_dot_product'), /dot4I8/.test(shaders), Math.round(sum)];
      },
      undefined,
      { init },
    );
  const unsignedDots = () => {
    const { createShaderModule } = GPUDevice.prototype;
    GPUDevice.prototype.createShaderModule = function ({ code }) {
      return createShaderModule.call(this, { code: code.replaceAll('dot4I8Packed', 'dot4U8Packed') });
    };
  };
  assert.deepEqual(await used(), [process.platform !== 'darwin', process.platform !== 'darwin', 4064]);
  for (const init of [
    'delete GPU.prototype.wgslLanguageFeatures',
    "Object.defineProperty(navigator, 'platform', { value: 'MacIntel' })",
    unsignedDots,
  ])
    assert.deepEqual(await used(init), [false, false, 4064]);
});

test('a wasm file that is missing or wrong is named, and the next try works', async () => {
  const found = await browser.run(async () => {
    const [{ createRuntime }, { failure }] = [await import('weftml'), await import('/tests/browser/page.mjs')];
    const tries = [];
    for (const wasmUrl of ['/missing.wasm', '/page.wasm', '/dist/weft.wasm'])
      tries.push(await failure(() => createRuntime({ wasmUrl })));
    return tries;
  });
  assert.match(found[0], /^network: .*missing\.wasm.*404/);
  assert.match(found[1], /^bad-file: \/page\.wasm/);
  assert.equal(found[2], 'no error');
});

test('a shader that fails to compile rejects the call, and is compiled again later', async () => {
  const [broken, dependent, healed] = await browser.withRuntime(async ({ rt, wrap, values, failure }) => {
    let breaking = true;
    wrap(GPUDevice, 'createShaderModule', (create, descriptor) =>
      breaking ? create({ ...descriptor, code: 'nonsense' }) : create(),
    );
    const x = rt.tensor([1, 2]);
    await x.ready();
    const y = rt.compile((x) => x.mul(3))(x);
    const found = [await failure(() => x.mul(3).read())];
    breaking = false;
    return [...found, await failure(() => y.add(1).read()), await values(x.mul(3))];
  });
  assert.match(broken, /^gpu: /);
  assert.match(dependent, /^gpu: /);
  assert.deepEqual(healed, [3, 6]);
});

test('whichever allocation fails, the call rejects, frees what it took, and works the next time', async () => {
  const rounds = await browser.withRuntime(async ({ createRuntime, wrap, values, failure }) => {
    let countdown = -1;
    // A size that no device has gives an invalid buffer and an error, as a real shortage does.
    wrap(GPUDevice, 'createBuffer', (create, descriptor) =>
      countdown-- === 0 ? create({ ...descriptor, size: 2 ** 50 }) : create(),
    );
    const rounds = [];
    for (let nth = 0; ; nth++) {
      const rt = await createRuntime();
      const work = async () => {
        const y = rt.scope(() =>
          rt
            .tensor([
              [1, 2],
              [3, 4],
            ])
            .softmax()
            .getRows(rt.tensor(Int32Array.of(1)))
            .argmax(),
        );
        return values(y).finally(() => y.dispose());
      };
      countdown = nth;
      const first = await failure(work);
      if (countdown >= 0) return rounds;
      rounds.push({ first, liveBytes: rt.stats().liveBytes, second: await work().catch(String) });
      rt.dispose();
    }
  });
  assert.ok(rounds.length >= 4);
  for (const { first, liveBytes, second } of rounds) {
    assert.match(first, /^(out-of-memory|gpu): /);
    assert.deepEqual([liveBytes, second], [0, [1]]);
  }
});

test('a lost device rejects every pending and later call, and a new runtime works', async () => {
  const { failures, fresh } = await browser.withRuntime(async ({ rt, createRuntime, values, failure }) => {
    const x = rt.tensor([1, 2]);
    const f = rt.compile((x) => x.add(1));
    const pending = [() => f(x).read(), () => x.mul(2).readBytes(), () => x.mul(3).ready()].map(failure);
    rt.device.destroy();
    const failures = await Promise.all(pending);
    for (const call of [() => x.read(), () => f(x).read(), () => rt.tensor([1]).read()])
      failures.push(await failure(call));
    rt.dispose();
    return { failures, fresh: await values((await createRuntime()).tensor([1]).add(1)) };
  });
  for (const message of failures) assert.match(message, /^device-lost: /);
  assert.deepEqual(fresh, [2]);
});

test('rounds of work with errors among them stay flat, and disposal destroys every buffer', async () => {
  const { sizes, left } = await browser.withRuntime(async ({ createRuntime, wrap, failure }) => {
    const alive = new Set();
    wrap(GPUDevice, 'createBuffer', (create) => [...alive.add(create())].at(-1));
    wrap(GPUBuffer, 'destroy', function (destroy) {
      alive.delete(this);
      destroy();
    });
    const rt = await createRuntime();
    const table = rt.ones([4, 8]);
    const lookUp = rt.compile((index) => table.getRows(index).softmax());
    const sizes = [];
    for (let round = 1; round <= 200; round++) {
      const index = round % 6;
      const row = rt.scope(() => lookUp(rt.tensor(Int32Array.of(index))));
      const outcome = await failure(() => row.read());
      if (!outcome.startsWith(index < 4 ? 'no error' : 'invalid-argument: getRows')) throw new Error(outcome);
      row.dispose();
      if (round % 100 === 0) sizes.push([rt.stats().liveBytes, rt.stats().reservedBytes, alive.size]);
    }
    rt.dispose();
    return { sizes, left: [...alive].map((buffer) => buffer.label) };
  });
  assert.deepEqual(sizes[1], sizes[0]);
  assert.deepEqual(left, []);
});

test('any method may be called while reads are pending', async () => {
  const found = await browser.withRuntime(async ({ rt, wrap, values, sleep }) => {
    wrap(GPUBuffer, 'mapAsync', (map) => map().then(() => sleep(30)));
    const x = rt.tensor([1]);
    const f = rt.compile((x) => x.copyFrom(x.add(1)));
    const pending = [];
    for (let round = 0; round < 3; round++) {
      pending.push(values(f(x)));
      rt.stats();
      rt.explain(x.add(1));
      x.gpuBuffer();
      await sleep(5);
    }
    for (const owner of [f, x, rt]) owner.dispose();
    return Promise.all(pending);
  });
  assert.deepEqual(found, [[2], [3], [4]]);
});

test('Chromium gets none of the empty submissions that Firefox needs', async () => {
  const empty = await browser.withRuntime(async ({ rt, wrap, sleep }) => {
    let empty = 0;
    wrap(GPUBuffer, 'mapAsync', (map) => map().then(() => sleep(20)));
    wrap(GPUQueue, 'submit', (submit, commands) => {
      if (commands.length === 0) empty++;
      submit();
    });
    await rt.tensor([1]).read();
    return empty;
  });
  assert.equal(empty, 0);
});
