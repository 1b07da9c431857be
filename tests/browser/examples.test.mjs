// Runs the examples that are written in TypeScript.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { writeSyntheticModel } from '../../bench/synthetic.mjs';
import { sendExample } from '../../scripts/lib/examples.mjs';
import { assertNear, backendTest, cpuTest, longTest, pytorch, root, slowBackendTest, useBrowser } from './harness.mjs';

const model = join(root, 'target/examples-test/tiny.gguf');

const browser = useBrowser({ routes: { '/examples/*': sendExample, '/tiny.gguf': model } });

async function trainsOnShapes() {
  const { accuracy, trained, loaded } = await browser.withRuntime(async ({ rt, values }) => {
    const { drawShapes, train, logits, saveAndLoad } = await import('/examples/shapes.ts');
    rt.manualSeed(1);
    const dice = await values(rt.rand([1000]));
    const [lessons, [pictures, labels]] = [48, 60].map((count) => drawShapes(rt, count, () => dice.pop()));
    const params = await train(rt, ...lessons);
    const [trained, loaded] = [params, await saveAndLoad(rt, params)].map((params) => logits(params, pictures));
    return {
      accuracy: await trained.argmax().eq(labels).mean().item(),
      trained: await values(trained),
      loaded: await values(loaded),
    };
  });
  assert.ok(accuracy >= 0.9, `${accuracy}`);
  assert.deepEqual(loaded, trained);
}

const SHAPES = 'a CNN learns to tell new shapes apart, and gives the same answers once saved and loaded';
cpuTest(`${SHAPES}, on the CPU`, trainsOnShapes);
longTest(SHAPES, trainsOnShapes);

slowBackendTest('a LoRA adapter lowers the loss of a quantised model, from that of the model itself', async () => {
  writeSyntheticModel('tiny-q4_k_m', model);
  const { losses, expected } = await browser.withRuntime(async ({ rt, openWeights }) => {
    const [{ trainAdapter }, { loadModel }] = await Promise.all([import('/examples/lora.ts'), import('weftml/llm')]);
    const ids = [5, 80, 300, 17, 211];
    const llm = await loadModel('/tiny.gguf', { backend: 'cpu', cache: false });
    let expected = 0;
    for (let next = 1; next < ids.length; next++) {
      const logits = await llm.logits(ids.slice(0, next));
      expected += Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0)) - logits[ids[next]];
    }
    rt.manualSeed(1);
    const { losses } = await trainAdapter(rt, await openWeights(rt, '/tiny.gguf', { cache: false }), ids, 6);
    return { losses, expected: expected / (ids.length - 1) };
  });
  assertNear([losses[0]], [expected], 1e-3);
  assert.ok(
    losses.every((loss, step) => step === 0 || loss < losses[step - 1]),
    `${losses}`,
  );
});

backendTest("a log-mel spectrogram is PyTorch's, and is drawn", async () => {
  const { sample, size, peak, corner } = await browser.withRuntime(async ({ rt }) => {
    const { logMel, draw } = await import('/examples/spectrogram.ts');
    const tone = (time) =>
      Math.sin(2 * Math.PI * (200 + 6000 * time) * time) + 0.1 * Math.sin(2 * Math.PI * 3000 * time);
    const spectrogram = logMel(rt, rt.tensor(Float32Array.from({ length: 8000 }, (_, index) => tone(index / 16000))));
    const canvas = document.createElement('canvas');
    await draw(rt, spectrogram, canvas);
    const pixel = (at) => [...canvas.getContext('2d').getImageData(at % 51, 79 - Math.floor(at / 51), 1, 1).data];
    return {
      sample: await spectrogram.slice(0, 0, 80, 5).slice(1, 0, 51, 5).toList(),
      size: [canvas.width, canvas.height],
      peak: pixel(await spectrogram.flatten().argmax().item()),
      corner: pixel(await spectrogram.flatten().argmin().item()),
    };
  });
  // Eight powers of ten below the peak, the rounding of `f32` samples takes over.
  const [found, expected] = [sample, pytorch.logMel].map((rows) => rows.flat().map((value) => Math.max(value, -4)));
  assertNear(found, expected, 1e-3);
  assert.deepEqual(
    [size, peak, corner],
    [
      [51, 80],
      [255, 255, 255, 255],
      [0, 0, 0, 255],
    ],
  );
});
