// Timing, the same for every engine.

/**
 * @typedef {object} Measurement
 * @property {number[]} samples In the row's unit.
 * @property {string} [note]
 * @property {object} [settings] The best that the engine found, which its later rows are given.
 * @property {{ bytes: number, flops: number }} [cost] The least that the work must move and compute.
 * @property {string} [text] What a model wrote.
 * @property {number[]} [witness] A unit vector that every engine of the row must agree on.
 * @property {{ label: string, milliseconds: number }[]} [profile]
 */

/** An idle GPU lowers its clock, the H100 to a sixth, and takes a good part of a second to raise it again. */
export const WARM_UP_MS = 800;
const BUDGET_MS = 800;
const [FEWEST, MOST] = [3, 15];

/** Warms up, then collects what `work` gives until the budget is spent. @template T @param {() => Promise<T>} work @param {() => Promise<unknown>} warmUp */
export async function collect(work, warmUp = work) {
  // The first call compiles shaders, during which the GPU is idle.
  await warmUp();
  for (const warm = performance.now() + WARM_UP_MS; performance.now() < warm; ) await warmUp();
  const samples = [];
  const end = performance.now() + BUDGET_MS;
  while (samples.length < FEWEST || (samples.length < MOST && performance.now() < end)) samples.push(await work());
  return samples;
}

/** Milliseconds that `work` takes. It must end with a read-back. @param {() => Promise<unknown>} work */
export async function once(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Times `work` repeatedly, and converts each time to the row's unit. @param {() => Promise<unknown>} work @param {(ms: number) => number} toUnit */
export async function time(work, toUnit) {
  return (await collect(() => once(work))).map(toUnit);
}

/**
 * The milliseconds of one call in each sample. The trials come first, and find how many calls fill `ms`.
 * @param {(calls: number) => Promise<unknown>} work
 * @param {{ calls: number, trials: number, samples: number, ms: number }} plan
 */
export async function timeRepeated(work, { calls, trials, samples, ms }) {
  const times = [];
  while (times.length < trials + samples) {
    times.push((await once(() => work(calls))) / calls);
    if (times.length <= trials) calls = Math.ceil(ms / times[times.length - 1]);
  }
  return times.slice(trials);
}

/** @param {unknown} condition @param {string} message @returns {asserts condition} */
export function ensure(condition, message) {
  if (!condition) throw new Error(`wrong result: ${message}`);
}

/** Fails unless the root of the normalised squared error is within `bound`. @param {ArrayLike<number>} found @param {ArrayLike<number>} expected */
export function ensureClose(found, expected, bound = 1e-4) {
  let [error, size] = [0, 0];
  for (let i = 0; i < expected.length; i++) {
    error += (found[i] - expected[i]) ** 2;
    size += expected[i] ** 2;
  }
  ensure(Math.sqrt(error / size) <= bound, `relative error ${Math.sqrt(error / size)}`);
}

/** Scales a vector to be a witness. @param {Iterable<number>} values */
export function unit(values) {
  const length = Math.hypot(...values);
  return Array.from(values, (value) => value / length);
}

/** The model file that the runner chose in the page's file input. */
export function modelFile() {
  return /** @type {File} */ (document.querySelector('input')?.files?.[0]);
}

let prompts = 0;

/** Text of `length` tokens for a synthetic model. A `fresh` one shares no prefix with the last. @param {number} length */
export function promptOf(length, fresh = false) {
  return (fresh ? 'ABCDEFGH'[prompts++ % 8] : 'w') + 'eaving a thread '.repeat(length).slice(0, length - 1);
}

/** Values from -1 to 1 that are a hash of their index, so that Python can make them too. @param {number[]} shape @param {number} seed */
export function hashedValues(shape, seed) {
  const values = new Float32Array(shape.reduce((count, size) => count * size));
  for (let i = 0; i < values.length; i++) {
    let bits = Math.imul(i + 1_000_003 * (seed + 1), 0x2c1b3c6d);
    bits = Math.imul(bits ^ (bits >>> 15), 0x297a2d39);
    values[i] = ((bits ^ (bits >>> 15)) >>> 8) / 2 ** 23 - 1;
  }
  return values;
}
