import type { Runtime, Tensor } from 'weftml';

/** A tensor of values from -1 to 1. */
export function random(rt: Runtime, ...shape: number[]): Tensor {
  const length = shape.reduce((product, size) => product * size, 1);
  return rt.tensor(
    new Float32Array(length).map(() => 2 * Math.random() - 1),
    { shape },
  );
}
