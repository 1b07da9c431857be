// A template comes with a model's files, so its work is bounded. Real ones take some hundred steps a message.
import { badFile } from '../../../files/file.js';

const MAX_STEPS = 2_000_000;
const MAX_VALUE_LENGTH = 1 << 24;

/** For the one template that is running: rendering never yields. */
let stepsLeft = Infinity;

export function withBudget<T>(work: () => T): T {
  stepsLeft = MAX_STEPS;
  try {
    return work();
  } finally {
    stepsLeft = Infinity;
  }
}

export function spend(count = 1): void {
  stepsLeft -= count;
  if (stepsLeft < 0) throw badFile(`the chat template ran past the limit of ${MAX_STEPS} steps`);
}

/** Pays for making a string or a list, of which `perStep` items take about as long as one step. */
export function allocate(length: number, perStep: number): void {
  if (length > MAX_VALUE_LENGTH)
    throw badFile(`the chat template made a value past the limit of ${MAX_VALUE_LENGTH} items`);
  spend(length / perStep);
}
