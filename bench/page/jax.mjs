// jax-js, with each graph under `jit`.
import { blockUntilReady, defaultDevice, init, jit, numpy as np } from '/peers/@jax-js/jax/dist/index.js';
import { time } from './measure.mjs';
import { matmulChain, sortRows } from './problems.mjs';

export { train } from './jax-training.mjs';

await init('webgpu');
defaultDevice('webgpu');

/** Times `repeats` calls, ended by reading one value, and gives the last `width` values of the result. */
async function timeGraph(graph, inputs, { repeats = 1, width }, toUnit) {
  const compiled = jit(graph);
  let result;
  const work = async () => {
    for (let call = 0; call < repeats; call++) {
      result?.dispose();
      result = compiled(...inputs.map((input) => input.ref));
      // This submits the work; only the read below waits for it.
      await blockUntilReady(result);
    }
    await result.ref.flatten().slice(0).data();
  };
  const samples = await time(work, (ms) => toUnit(ms / repeats));
  for (const input of inputs) input.dispose();
  return { samples, tail: (await result.data()).slice(-width) };
}

/** @param {import('./problems.mjs').MatmulSize} size */
export async function matmul(size) {
  const { a, b, shape, toTeraflops, check } = matmulChain(size);
  const inputs = [a, b].map((values) =>
    np.array(values, { shape }).astype(size.dtype === 'f16' ? np.float16 : np.float32),
  );
  await blockUntilReady(inputs);
  const chain = (left, right) => {
    let product = left;
    for (let step = 1; step < size.chain; step++) product = np.matmul(product, right.ref);
    return np.matmul(product, right);
  };
  const { samples, tail } = await timeGraph(chain, inputs, { width: size.n, repeats: size.repeats }, toTeraflops);
  check(tail);
  return { samples };
}

/** @param {import('./problems.mjs').GridSize} size */
export async function argsort(size) {
  const { values, check } = sortRows(size);
  const input = np.array(values, { shape: [size.rows, size.width] });
  const { samples, tail } = await timeGraph(
    (x) => np.argsort(x),
    [input],
    size,
    (ms) => ms,
  );
  check(tail);
  return { samples };
}
