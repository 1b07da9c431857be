// What the engines share in the rows of training. `bench/pytorch_training.py` has the same.
import { hashedValues, timeRepeated } from './measure.mjs';

/** @typedef {{ network: string, input: number[], params: Record<string, number[]>, profile?: boolean }} Training */

export const HEAD_SIZE = 64;
export const LEARNING_RATE = 1e-3;
const WITNESS_STEPS = 4;
const SAMPLE_MS = 200;

/** The first parameters, a batch, and its labels. @param {Training} training */
export function trainingData({ network, input, params }) {
  const classes = network === 'transformer' ? 256 : 10;
  /** @type {(shape: number[], seed: number) => Int32Array<ArrayBuffer>} */
  const labels = (shape, seed) => Int32Array.from(hashedValues(shape, seed), (value) => ((value + 1) / 2) * classes);
  const values = Object.entries(params).map(([name, shape], seed) => {
    const scale = Math.sqrt(shape.slice(1).reduce((product, size) => product * size, 1));
    return { name, shape, data: hashedValues(shape, seed + 2).map((value) => value / scale) };
  });
  const isText = network === 'transformer';
  return { values, x: isText ? labels(input, 0) : hashedValues(input, 0), y: labels(isText ? input : [input[0]], 1) };
}

/**
 * The time of a step. The engines must agree on how the loss falls in the first ones.
 * @param {(count: number) => Promise<number>} steps Takes some, and reads the loss of the last.
 */
export async function timeSteps(steps) {
  /** @type {number[]} */
  const losses = [];
  while (losses.length < WITNESS_STEPS) losses.push(await steps(1));
  const falls = losses.slice(1).map((loss) => loss - losses[0]);
  const samples = await timeRepeated(steps, { calls: 3, trials: 4, samples: 5, ms: SAMPLE_MS });
  return { samples, witness: falls.map((fall) => fall / Math.hypot(...falls)) };
}
