// The rules of the tensor API, through the built package.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backend, backendTest, useBrowser } from './harness.mjs';

// The software adapter can draw to a canvas only if the compositor uses it too.
const CANVAS_FLAGS = ['--enable-features=Vulkan', '--use-vulkan=swiftshader', '--use-angle=swiftshader'];
const browser = useBrowser({ flags: ['--js-flags=--expose-gc', ...(process.env.WEFT_GPU ? [] : CANVAS_FLAGS)] });

backendTest('data of every kind goes in and comes out', async () => {
  const found = await browser.withRuntime(async ({ rt, values }) => {
    const tensors = [
      rt.tensor(2.5),
      rt.tensor([Float32Array.of(1, 2), [3, 4]]),
      rt.tensor(Float64Array.of(1, 2, 3, 4).subarray(1, 3), { shape: [2, 1] }),
      rt.tensor(Int16Array.of(-7, 8)),
      rt.tensor([2 ** 40, -3n], { dtype: 'i64' }),
      rt.tensor([true, 0, 2], { dtype: 'bool' }),
      rt.tensor(Uint8Array.of(1, 0, 1)),
      rt.tensor([1, 0.1, 3], { dtype: 'f16' }),
      rt.tensor(Uint8Array.of(0x80, 0x3f, 0, 0xc0), { dtype: 'bf16' }),
      rt.tensor([], { shape: [0, 4] }),
      rt.tensor(Uint8Array.of(200, 3), { dtype: 'u8' }).add(100),
      rt.tensor([-128, 5], { dtype: 'i8' }),
      rt.tensor(Uint32Array.of(2 ** 32 - 1), { dtype: 'u32' }),
      rt.tensor([2n ** 62n], { dtype: 'i64' }).add(2n ** 53n + 1n),
    ];
    return Promise.all(
      tensors.map(async (t) => `${t.dtype} [${t.shape}] ${(await t.read()).constructor.name} ${await values(t)}`),
    );
  });
  assert.deepEqual(found, [
    'f32 [] Float32Array 2.5',
    'f32 [2,2] Float32Array 1,2,3,4',
    'f32 [2,1] Float32Array 2,3',
    'i32 [2] Int32Array -7,8',
    'i64 [2] BigInt64Array 1099511627776,-3',
    'bool [3] Uint8Array 1,0,1',
    'bool [3] Uint8Array 1,0,1',
    'f16 [3] Float32Array 1,0.0999755859375,3',
    'bf16 [2] Float32Array 1,-2',
    'f32 [0,4] Float32Array ',
    'u8 [2] Uint8Array 44,103',
    'i8 [2] Int8Array -128,5',
    'u32 [1] Uint32Array 4294967295',
    `i64 [1] BigInt64Array ${2n ** 62n + 2n ** 53n + 1n}`,
  ]);
});

backendTest('large tensors pass through a small wasm heap', async () => {
  const { floats, blocks, heapBytes } = await browser.withRuntime(async ({ rt }) => {
    const same = (a, b) => a.length === b.length && a.every((value, index) => value === b[index]);
    const data = new Float32Array(10_000_001).map((_, index) => index);
    const bytes = new Uint8Array(18 * 7 * 40_000).map((_, index) => index % 251);
    const quantised = rt.tensor(bytes, { dtype: 'q4_0', shape: [40_000, 7 * 32] });
    const [floats, blocks] = [same(await rt.tensor(data).read(), data), same(await quantised.readBytes(), bytes)];
    return { floats, blocks, heapBytes: rt.stats().heapBytes };
  });
  assert.ok(floats && blocks);
  assert.ok(heapBytes < 16e6, `the heap has ${heapBytes} bytes`);
});

backendTest('results follow program order', async () => {
  const found = await browser.withRuntime(async ({ rt, values }) => {
    const data = Float32Array.of(1, 2, 3, 4);
    const x = rt.tensor(data, { shape: [2, 2] });
    data.fill(9);
    const [doubled, early, view, copy] = [x.mul(2), values(x), x.transpose(0, 1), x.clone()];
    const same = x.setRows(rt.tensor(Int32Array.of(1)), rt.tensor([[7, 8]])) === x;
    x.slice(1, 0, 1).copyFrom(0);
    x.dispose();
    return [same, await early, await values(doubled), await values(copy), await values(view)];
  });
  assert.deepEqual(found, [true, [1, 2, 3, 4], [2, 4, 6, 8], [1, 2, 3, 4], [0, 0, 2, 8]]);
});

backendTest('a view far into its tensor is read at the right place', async () => {
  const found = await browser.withRuntime(({ rt, values }) => {
    const tail = (dtype) => rt.tensor([...Array(1024).keys()], { dtype }).slice(0, 1008, 1016);
    return Promise.all(['f32', 'f16'].map((dtype) => values(tail(dtype).sub(1000))));
  });
  assert.deepEqual(found, Array(2).fill([8, 9, 10, 11, 12, 13, 14, 15]));
});

backendTest('a compiled function traces once a signature, and takes nested arguments and numbers', async () => {
  const found = await browser.withRuntime(async ({ rt, values }) => {
    let traces = 0;
    const f = rt.compile(({ pair: [a, b], negate }, scale) => {
      traces++;
      const sum = a.add(b).mul(scale);
      return { results: [negate ? sum.mul(-1) : sum, a], length: a.shape[0] };
    });
    const [short, long] = [rt.tensor([1, 2]), rt.tensor([1, 2, 3])];
    const calls = [
      [short, 2],
      [short, 3],
      [long, 1],
      [short, 0.5],
      [short, 1, true],
    ];
    const outputs = calls.map(([x, scale, negate = false]) => f({ pair: [x, x], negate }, scale));
    return [
      traces,
      ...(await Promise.all(outputs.map(async ({ results, length }) => [length, await values(results[0])]))),
    ];
  });
  assert.deepEqual(found, [3, [2, [4, 8]], [2, [6, 12]], [3, [2, 4, 6]], [2, [1, 2]], [2, [-2, -4]]]);
});

backendTest('a number argument keeps the type of a float beside it, as a number does outside', async () => {
  const found = await browser.withRuntime(async ({ rt, values }) => {
    const scale = rt.compile((x, by) => x.mul(by));
    const [half, whole] = ['f16', 'i32'].map((dtype) => rt.tensor([1, 3], { dtype }));
    const results = [scale(half, 0.5), scale(half, 2), scale(half, rt.tensor(2)), scale(whole, 0.5)];
    results.push(rt.compile((x, row) => x.indexSelect(0, row.cast('i32')))(whole, 1));
    return Promise.all(results.map(async (result) => `${result.dtype} ${await values(result)}`));
  });
  assert.deepEqual(found, ['f16 0.5,1.5', 'f16 2,6', 'f32 2,6', 'f32 0.5,1.5', 'i32 3']);
});

backendTest('a static argument is a plain value, and each new one is traced', async () => {
  const found = await browser.withRuntime(async ({ rt, values }) => {
    let traces = 0;
    const body = (x, { keep }, rate) => {
      traces++;
      return x.mul(1 - keep).mul(rate);
    };
    const scale = rt.compile(body, { static: [1] });
    const calls = [
      [0.25, 1],
      [0.25, 2],
      [0.5, 1],
    ].map(([keep, rate]) => values(scale(rt.tensor([4]), { keep }, rate)));
    return { results: (await Promise.all(calls)).flat(), traces };
  });
  assert.deepEqual(found, { results: [3, 6, 2], traces: 2 });
});

backendTest('a loop that reads a summary of its value does not repeat its earlier rounds', async () => {
  const dispatches = await browser.withRuntime(async ({ rt }) => {
    const w = rt.full([8, 8], 0.25);
    let x = rt.ones([1, 8]);
    for (let round = 0; round < 400; round++) {
      x = x.linear(w).tanh();
      await x.sum().read();
    }
    return rt.stats().dispatches;
  });
  // The CPU does not fuse `tanh` into a product.
  assert.ok(dispatches <= (backend.runtime.backend === 'cpu' ? 4 * 400 + 1 : 3 * 400), `${dispatches} dispatches`);
});

backendTest('a compiled function explains its latest call', async () => {
  const found = await browser.withRuntime(async ({ rt }) => {
    const f = rt.compile((x, wave) => (wave ? x.sin() : x.exp()));
    const opsAfter = (wave) => f(rt.tensor([1, 2]), wave) && f.explain().dispatches.flatMap(({ ops }) => ops);
    return [f.explain(), opsAfter(true), opsAfter(false), opsAfter(true)];
  });
  assert.deepEqual(found, [undefined, ['sin'], ['exp'], ['sin']]);
});

backendTest('a compiled function sees and writes captured tensors at every call', async () => {
  const found = await browser.withRuntime(async ({ rt, values, failure }) => {
    const [total, step] = [rt.zeros([1]), rt.tensor([1])];
    let leaked;
    const inner = rt.compile((x) => x.add(step));
    const count = rt.compile(() => {
      leaked = inner(total);
      total.copyFrom(leaked);
    });
    count();
    const { submits } = rt.stats();
    count();
    const submitted = rt.stats().submits - submits;
    step.copyFrom(10);
    count();
    count.dispose();
    return [await values(total), submitted, await failure(() => leaked.read()), await failure(count)];
  });
  assert.deepEqual(found.slice(0, 2), [[12], 1]);
  for (const message of found.slice(2)) assert.match(message, /^disposed: /);
});

backendTest('views and aliases keep their meaning through a compiled function', async () => {
  const found = await browser.withRuntime(async ({ rt, values }) => {
    const grid = rt.zeros([3, 2]);
    const bump = rt.compile((x) => x.copyFrom(x.add(1)));
    const row = rt.compile((x) => x.transpose(0, 1))(grid.slice(0, 1, 2));
    bump(grid.slice(0, 1, 2));
    bump(grid.slice(1, 0, 1));
    const bumpThenRead = rt.compile((a, b) => [bump(a), b.mul(10)][1]);
    const [x, y] = [rt.tensor([1, 2]), rt.tensor([5, 6])];
    return Promise.all([grid, row, bumpThenRead(x, y), bumpThenRead(x, x)].map(values));
  });
  assert.deepEqual(found, [
    [1, 0, 2, 1, 1, 0],
    [2, 1],
    [50, 60],
    [30, 40],
  ]);
});

backendTest('a trace that throws, or disposes what it stands on, leaves no damage', async () => {
  const found = await browser.withRuntime(async ({ rt, values, failure }) => {
    const x = rt.tensor([1]);
    const throwing = rt.compile((x) => {
      x.copyFrom(5);
      throw new RangeError('mine');
    });
    const selfDisposing = rt.compile((x) => {
      selfDisposing.dispose();
      return x.add(1);
    });
    const results = [await failure(() => throwing(x)), await values(x), await values(selfDisposing(x))];
    return [...results, await failure(() => rt.compile((x) => rt.dispose() ?? x)(x))];
  });
  assert.deepEqual(found.slice(0, 3), ['foreign: RangeError: mine', [1], [2]]);
  assert.match(found[3], /^disposed: /);
});

backendTest('a scope frees what it does not return, at any nesting and on a throw', async () => {
  const found = await browser.withRuntime(async ({ rt, values, failure }) => {
    const before = rt.stats().liveBytes;
    const made = [];
    const make = (value) => made[made.push(rt.tensor([value])) - 1];
    const kept = rt.scope(() => {
      const [passedUp] = rt.scope(() => [make(1), make(2)]);
      return { deep: new Map([['key', [passedUp]]]), sum: make(3).add(passedUp) };
    });
    await failure(() => rt.scope(() => make(4).nothing()));
    const alive = await Promise.all(made.map(async (t) => (await failure(() => t.ready())) === 'no error'));
    const sum = await values(kept.sum);
    kept.sum[Symbol.dispose]();
    made[0].dispose();
    return [alive, sum, rt.stats().liveBytes - before];
  });
  assert.deepEqual(found, [[true, false, false, false], [4], 0]);
});

backendTest('collected tensors and compiled functions are freed', async () => {
  const [during, after] = await browser.withRuntime(async ({ rt, sleep }) => {
    const litter = () => {
      const captured = rt.tensor(new Float32Array(1000));
      rt.compile(() => captured.add(1))();
      return rt.stats().liveBytes;
    };
    const during = litter();
    for (let round = 0; round < 100 && rt.stats().liveBytes > 0; round++) {
      gc();
      await sleep(20);
    }
    return [during, rt.stats().liveBytes];
  });
  assert.ok(during >= 8000);
  assert.equal(after, 0);
});

test('a pending read survives the disposal of its tensor and its runtime', async () => {
  const [pending, later, reason] = await browser.withRuntime(async ({ rt, values, failure }) => {
    const x = rt.tensor([1, 2]).add(1);
    const pending = values(x);
    for (const owner of [x, x, rt, rt, x]) owner.dispose();
    return [await pending, await failure(() => rt.zeros([1])), (await rt.device.lost).reason];
  });
  assert.deepEqual(pending, [2, 3]);
  assert.match(later, /^disposed: zeros/);
  assert.equal(reason, 'destroyed');
});

test('ready() waits for the GPU', async () => {
  const order = await browser.withRuntime(async ({ rt }) => {
    const y = rt.compile((x) => x.sin().add(x.transpose(0, 1)))(
      rt.tensor(new Float32Array(1 << 22), { shape: [2048, 2048] }),
    );
    const order = [];
    const queue = rt.device.queue.onSubmittedWorkDone().then(() => order.push('queue'));
    await Promise.all([queue, y.ready().then(() => order.push('ready'))]);
    return order;
  });
  assert.deepEqual(order, ['queue', 'ready']);
});

backendTest('explain and profile show the same fused dispatch', async () => {
  const { plan, times } = await browser.withRuntime(async ({ rt }) => {
    const y = rt.tensor([1, 2], { label: '*/ secret' }).mul(2).silu();
    return { plan: rt.explain(y), times: await rt.profile(() => y) };
  });
  assert.equal(plan.dispatches.length, 1);
  const [{ ops, label, shader }] = plan.dispatches;
  assert.ok(ops.includes('mul') && ops.includes('silu'));
  assert.doesNotMatch(shader, /secret/);
  assert.deepEqual(
    times.map((time) => time.label),
    [label],
  );
  assert.ok(times[0].milliseconds >= 0);
});

test("features: 'none' and limits: 'default' ask the device for nothing", async () => {
  const { info, profile } = await browser.withRuntime(async ({ createRuntime, failure }) => {
    const rt = await createRuntime({ features: 'none', limits: 'default' });
    return { info: rt.info, profile: await failure(() => rt.profile(() => {})) };
  });
  assert.deepEqual(info.features, []);
  assert.equal(info.limits.maxStorageBufferBindingSize, 128 << 20);
  assert.match(profile, /^unsupported: .*timestamp-query/);
});

test('300 canvas frames are filtered and drawn with no read-back and flat memory', async () => {
  const { early, late, pixel, first } = await browser.withRuntime(async ({ rt, values }) => {
    const [width, height] = [20, 6];
    const source = new OffscreenCanvas(width, height).getContext('2d');
    const screen = new OffscreenCanvas(width, height).getContext('webgpu');
    const { device } = rt;
    screen.configure({ device, format: 'rgba8unorm' });
    const module = device.createShaderModule({
      code: `@group(0) @binding(0) var<storage> pixels: array<vec4f>;
        @vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
          return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1);
        }
        @fragment fn paint(@builtin(position) at: vec4f) -> @location(0) vec4f {
          return vec4f(pixels[u32(at.y) * ${width} + u32(at.x)].rgb, 1);
        }`,
    });
    const targets = [{ format: 'rgba8unorm' }];
    const pipeline = device.createRenderPipeline({ layout: 'auto', vertex: { module }, fragment: { module, targets } });
    const invert = rt.compile((image) => image.mul(-1).add(1));
    const draw = (frame) => {
      source.fillStyle = `rgb(${frame % 256} 51 255)`;
      source.fillRect(width - 1, height - 1, 1, 1);
      const entries = [{ binding: 0, resource: invert(rt.fromImage(source.canvas)).gpuBuffer() }];
      const encoder = device.createCommandEncoder();
      const view = screen.getCurrentTexture().createView();
      const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: 'clear', storeOp: 'store' }] });
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
      pass.draw(3);
      pass.end();
      device.queue.submit([encoder.finish()]);
    };
    let early;
    for (let frame = 0; frame < 300; frame++) {
      if (frame % 10 === 0) await device.queue.onSubmittedWorkDone();
      rt.scope(() => draw(frame));
      if (frame === 20) early = rt.stats();
    }
    const late = rt.stats();
    source.drawImage(screen.canvas, 0, 0);
    const pixel = [...source.getImageData(width - 1, height - 1, 1, 1).data];
    const first = await values(rt.fromImage(new ImageData(Uint8ClampedArray.of(255, 0, 51, 255), 1)));
    return { early, late, pixel, first };
  });
  assert.deepEqual(pixel, [255 - (299 % 256), 204, 0, 255]);
  assert.deepEqual(
    first.map((value) => value.toFixed(6)),
    ['1.000000', '0.000000', '0.200000', '1.000000'],
  );
  assert.equal(late.readbacks, 0);
  for (const key of ['liveBytes', 'reservedBytes', 'buffersCreated', 'pipelinesCreated'])
    assert.equal(late[key], early[key], key);
});
