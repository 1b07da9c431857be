// Pictures out, buffers in, shaders of a page's own, and a renderer on the same device.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { backendTest, root, useBrowser } from './harness.mjs';

const browser = useBrowser({ routes: { '/three/*': join(root, 'node_modules/three/build') } });

backendTest('a tensor of any count of channels reaches a canvas and an ImageData', async () => {
  const { pictures, refusals } = await browser.withRuntime(async ({ rt, failure }) => {
    const tensors = [
      rt.tensor([
        [0.5, 2],
        [-1, NaN],
      ]),
      rt.tensor([[[1, 0, 0.2]], [[0, 1, 0]], [[0, 0, 1]]], { dtype: 'f16' }).transpose(0, 1),
      rt.tensor(
        [
          [
            [9, 8, 7, 255],
            [255, 0, 0, 51],
          ],
        ],
        { dtype: 'u8' },
      ),
    ];
    const [canvas, pictures] = [document.createElement('canvas'), []];
    for (const tensor of tensors) {
      await tensor.toCanvas(canvas);
      const both = [
        canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height),
        await tensor.toImageData(),
      ];
      pictures.push(both.map(({ width, data }) => `${width}: ${data}`));
    }
    const taken = new OffscreenCanvas(1, 1);
    taken.getContext('bitmaprenderer');
    const mistakes = [
      () => rt.ones([2, 2, 2]).toCanvas(canvas),
      () => rt.ones([2, 2], 'i32').toImageData(),
      () => tensors[0].toCanvas(taken),
      () => tensors[0].toCanvas('#view'),
    ];
    return { pictures, refusals: await Promise.all(mistakes.map(failure)) };
  });
  const expected = [
    '2: 128,128,128,255,255,255,255,255,0,0,0,255,0,0,0,255',
    '3: 255,0,51,255,0,255,0,255,0,0,255,255',
    '2: 9,8,7,255,255,0,0,51',
  ];
  assert.deepEqual(
    pictures,
    expected.map((pixels) => [pixels, pixels]),
  );
  for (const refusal of refusals) assert.match(refusal, /^invalid-argument: to(Canvas|ImageData): /);
});

test('a frame goes from a video to a canvas with no read-back', async () => {
  const { pixels, mapped, readbacks } = await browser.withRuntime(async ({ rt, wrap }) => {
    const source = Object.assign(document.createElement('canvas'), { width: 70, height: 40 });
    const video = Object.assign(document.createElement('video'), { muted: true, srcObject: source.captureStream() });
    Object.assign(source.getContext('2d'), { fillStyle: 'rgb(200 0 50)' }).fillRect(0, 0, 70, 40);
    await video.play();
    let mapped = 0;
    wrap(GPUBuffer, 'mapAsync', (original) => ++mapped && original());
    const invert = rt.compile((frame) => frame.slice(2, 0, 3).neg().add(1));
    const pixels = ['2d', 'webgpu'].map((kind) => {
      const [canvas, copy] = [new OffscreenCanvas(1, 1), new OffscreenCanvas(70, 40).getContext('2d')];
      canvas.getContext(kind);
      rt.scope(() => void invert(rt.fromImage(video)).toCanvas(canvas));
      copy.drawImage(canvas, 0, 0);
      return [...copy.getImageData(69, 39, 1, 1).data];
    });
    return { pixels, mapped, readbacks: rt.stats().readbacks };
  });
  for (const pixel of pixels)
    assert.ok(
      [55, 255, 205, 255].every((value, channel) => Math.abs(pixel[channel] - value) <= 3),
      `${pixel}`,
    );
  assert.deepEqual([mapped, readbacks], [0, 0]);
});

test('fromBuffer copies at its call, and a bad buffer spoils nothing else', async () => {
  const found = await browser.withRuntime(async ({ rt, createRuntime, failure, values }) => {
    const usage = GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    const [buffer, foreign] = [rt, await createRuntime()].map(({ device }) => device.createBuffer({ size: 16, usage }));
    rt.device.queue.writeBuffer(buffer, 0, Int32Array.of(1, 2, 3, 0x030201));
    const copies = [
      rt.fromBuffer({ buffer, offset: 4 }, { shape: [2, 1], dtype: 'i32' }),
      rt.fromBuffer({ buffer, offset: 12 }, { shape: [3], dtype: 'u8' }),
      rt.fromBuffer(rt.arange(2).gpuBuffer(), { shape: [2] }),
    ];
    rt.device.queue.writeBuffer(buffer, 0, new Int32Array(4));
    const unreadable = rt.device.createBuffer({ size: 16, usage: GPUBufferUsage.STORAGE });
    const sources = [
      { buffer: foreign },
      { buffer, offset: 12 },
      { buffer, offset: 2 },
      { buffer: unreadable },
      buffer,
    ];
    const refusals = await Promise.all(
      sources.map((source) =>
        failure(() =>
          rt
            .fromBuffer(source, { shape: [2] })
            .add(1)
            .read(),
        ),
      ),
    );
    return { copies: await Promise.all(copies.map(values)), refusals };
  });
  assert.deepEqual(found.copies, [
    [2, 3],
    [1, 2, 3],
    [0, 1],
  ]);
  for (const [index, cause] of [
    /Device/,
    /takes 8 bytes/,
    /multiple of 4/,
    /COPY_SRC/,
    /{ buffer, offset }/,
  ].entries()) {
    assert.match(found.refusals[index], /^invalid-argument: fromBuffer: /);
    assert.match(found.refusals[index], cause);
  }
});

const DIFFERENCE = `@compute @workgroup_size(2, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let at = id.y * shapes.a.y + id.x;
  if id.x < shapes.a.y && at + 1 < arrayLength(&output) { output[at] = a[at] - 2 * b[at]; }
}`;

test("a page's own shader is an op, on views and inside compile", async () => {
  const found = await browser.withRuntime(async ({ rt, failure, values }, wgsl) => {
    const definition = { wgsl, inputs: { a: 'f32', b: 'f32' }, output: { shape: (a) => a.shape }, workgroups: [2, 2] };
    const [difference, x] = [
      rt.kernel(definition),
      rt.tensor([
        [1, 2],
        [3, 4],
      ]),
    ];
    const twice = rt.compile((x) => difference(difference(x.add(1), x.mul(2)), x).add(1));
    const results = [difference(x, x), difference(x.t(), rt.ones([2, 2])), twice(x), twice(rt.ones([1, 3]))];
    await Promise.all(results.map((result) => result.ready()));
    const before = rt.stats().pipelinesCreated;
    await difference(rt.tensor([[1, 2, 3]]), rt.tensor([[1, 2, 3]])).ready();

    const bad = rt.kernel({ ...definition, wgsl: wgsl.replace('b[at]', 'c[at]') });
    const made = rt.stats().pipelinesCreated - before;
    const [spoiled, spared] = rt.compile((x) => [bad(x.add(1), x).add(1), x.mul(3)])(rt.tensor([[1, 2]]));
    const mistakes = [
      () => spoiled.read(),
      () => bad(x, x).read(),
      () => difference(x),
      () => difference(x, x.cast('f16')),
      () => rt.grad((x) => difference(x, x).sum())(x),
      () => rt.kernel({ ...definition, workgroups: 1e6 })(x, x),
    ];
    const refusals = [];
    for (const mistake of mistakes) refusals.push(await failure(mistake));
    return { results: await Promise.all([...results, spared].map(values)), made, refusals };
  }, DIFFERENCE);
  assert.deepEqual(
    [found.results, found.made],
    [
      [
        [-1, -2, -3, 0],
        [-1, 1, 0, 0],
        [-3, -8, -13, 1],
        [-3, -3, 1],
        [3, 6],
      ],
      0,
    ],
  );
  const line = /^invalid-argument: kernel: line 4: .*'c'/s;
  for (const [index, cause] of [
    line,
    line,
    /takes 2 tensors/,
    /b must be f32/,
    /through kernel/,
    /^unsupported: .*workgroups/,
  ].entries()) {
    assert.match(found.refusals[index], cause);
  }
});

test('three.js renders from a tensor on the shared device', async () => {
  const found = await browser.withRuntime(async ({ createRuntime, failure }) => {
    const three = await import('/three/three.webgpu.js');
    const rt = await createRuntime({ requiredFeatures: ['float32-filterable'] });
    const renderer = await new three.WebGPURenderer({ device: rt.device, canvas: new OffscreenCanvas(1, 1) }).init();
    const usage = GPUTextureUsage.COPY_DST | GPUTextureUsage.TEXTURE_BINDING;
    const texture = rt.device.createTexture({ size: [16, 1], format: 'rgba32float', usage });
    const colours = rt.tensor([1, 0.2, 0, 1]).mul(rt.linspace(0, 1, 16).unsqueeze(1));
    const encoder = rt.device.createCommandEncoder();
    encoder.copyBufferToTexture({ ...colours.gpuBuffer(), bytesPerRow: 256 }, { texture }, [16, 1]);
    rt.device.queue.submit([encoder.finish()]);

    const material = new three.MeshBasicMaterial({ map: new three.ExternalTexture(texture) });
    const target = new three.RenderTarget(16, 1);
    renderer.setRenderTarget(target);
    renderer.render(
      new three.Mesh(new three.PlaneGeometry(2, 2), material),
      new three.OrthographicCamera(-1, 1, 1, -1, -1, 1),
    );
    const pixels = await renderer.readRenderTargetPixelsAsync(target, 0, 0, 16, 1);
    return {
      pixels: [5, 15].map((x) => [...pixels.slice(4 * x, 4 * x + 3)]),
      readbacks: rt.stats().readbacks,
      refusal: await failure(() => createRuntime({ requiredFeatures: ['ray-tracing'] })),
    };
  });
  assert.deepEqual(
    [found.pixels, found.readbacks],
    [
      [
        [85, 17, 0],
        [255, 51, 0],
      ],
      0,
    ],
  );
  assert.match(found.refusal, /^unsupported: .*ray-tracing/);
});
