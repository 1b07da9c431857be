// What Weft costs on the CPU.
import { createRuntime } from 'weftml';
import { collect, ensure, once, time } from './measure.mjs';

/** @typedef {import('weftml').Tensor} Tensor */

/** @param {import('weftml').Runtime} rt @param {number} length @param {(x: Tensor) => Tensor} step */
function repeat(rt, length, step) {
  let x = rt.tensor([0]);
  for (let count = 0; count < length; count++) {
    const old = x;
    x = step(old);
    old.dispose();
  }
  return x;
}

/** @param {Tensor} x @param {number} expected */
async function finish(x, expected) {
  const [value] = await x.read();
  x.dispose();
  ensure(value === expected, `${value} after ${expected} steps`);
}

/** The time runs until the work is submitted. Each length is new, so no plan comes from the cache. @param {{ nodes: number }} size */
export async function longChain({ nodes }) {
  const rt = await createRuntime();
  let length = nodes;
  const samples = await collect(async () => {
    let done = Promise.resolve();
    const ms = await once(async () => {
      done = finish(
        repeat(rt, ++length, (x) => x.add(1)),
        length,
      );
    });
    await done;
    return ms;
  });
  return { samples, note: `wasm heap ${Math.round(rt.stats().heapBytes / 1e6)} MB` };
}

export async function opCall() {
  const rt = await createRuntime();
  const count = 10000;
  return {
    samples: await time(
      async () => repeat(rt, count, (x) => x.add(1)).dispose(),
      (ms) => (ms * 1000) / count,
    ),
  };
}

/** @param {{ repeats: number }} size */
export async function compiledCall({ repeats }) {
  const rt = await createRuntime();
  const step = rt.compile((x) => x.add(1));
  return {
    samples: await time(
      () => finish(repeat(rt, repeats, step), repeats),
      (ms) => (ms * 1000) / repeats,
    ),
  };
}
