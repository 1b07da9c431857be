// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { DType, Floats, Ints, Shape, ValuesOf } from '../dtype.js';
import type { Runtime } from '../runtime.js';
import type { Tensor } from '../tensor.js';

/** Random numbers. These are methods of the runtime, and follow `manualSeed`. */
export interface RandomOps {
  /**
   * Floats that are uniform from 0 up to, but not including, 1.
   * @param dtype Defaults to `'f32'`.
   */
  rand<D extends DType = 'f32'>(this: Runtime, shape: Shape, dtype?: D): Tensor<ValuesOf<D>>;
  rand<D extends DType = 'f32'>(this: Runtime, shape: Shape, options?: { dtype?: D }): Tensor<ValuesOf<D>>;
  rand<D extends DType = 'f32'>(this: Runtime, options: { shape: Shape; dtype?: D }): Tensor<ValuesOf<D>>;

  /**
   * Floats from the standard normal distribution.
   * @param dtype Defaults to `'f32'`.
   */
  randn<D extends DType = 'f32'>(this: Runtime, shape: Shape, dtype?: D): Tensor<ValuesOf<D>>;
  randn<D extends DType = 'f32'>(this: Runtime, shape: Shape, options?: { dtype?: D }): Tensor<ValuesOf<D>>;
  randn<D extends DType = 'f32'>(this: Runtime, options: { shape: Shape; dtype?: D }): Tensor<ValuesOf<D>>;

  /** `rand` in the shape of a tensor. */
  randLike(this: Runtime, tensor: Tensor): Tensor<Floats>;

  /** `randn` in the shape of a tensor. */
  randnLike(this: Runtime, tensor: Tensor): Tensor<Floats>;

  /**
   * Whole numbers that are uniform from `low` up to, but not including, `high`.
   * @param dtype Defaults to `'i32'`.
   */
  randint<D extends DType = 'i32'>(
    this: Runtime,
    low: number,
    high: number,
    shape: Shape,
    dtype?: D,
  ): Tensor<ValuesOf<D>>;
  randint<D extends DType = 'i32'>(
    this: Runtime,
    low: number,
    high: number,
    shape: Shape,
    options?: { dtype?: D },
  ): Tensor<ValuesOf<D>>;
  randint<D extends DType = 'i32'>(
    this: Runtime,
    low: number,
    high: number,
    options: { shape: Shape; dtype?: D },
  ): Tensor<ValuesOf<D>>;
  randint<D extends DType = 'i32'>(
    this: Runtime,
    low: number,
    options: { high: number; shape: Shape; dtype?: D },
  ): Tensor<ValuesOf<D>>;
  randint<D extends DType = 'i32'>(
    this: Runtime,
    options: { low: number; high: number; shape: Shape; dtype?: D },
  ): Tensor<ValuesOf<D>>;

  /** The `i32` numbers below `count`, in a random order. */
  randperm(this: Runtime, count: number): Tensor<Ints>;
  randperm(this: Runtime, options: { count: number }): Tensor<Ints>;
}
