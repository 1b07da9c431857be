// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { DType, Floats, ValuesOf } from '../dtype.js';
import type { Runtime } from '../runtime.js';
import type { Tensor } from '../tensor.js';

/** Grids and windows. These are methods of the runtime. */
export interface GridsOps {
  /**
   * A matrix with ones on its diagonal. It is square unless `columns` is given.
   * @param dtype Defaults to `'f32'`.
   */
  eye<D extends DType = 'f32'>(this: Runtime, rows: number, columns?: number, dtype?: D): Tensor<ValuesOf<D>>;
  eye<D extends DType = 'f32'>(
    this: Runtime,
    rows: number,
    columns: number | undefined,
    options?: { dtype?: D },
  ): Tensor<ValuesOf<D>>;
  eye<D extends DType = 'f32'>(
    this: Runtime,
    rows: number,
    options?: { columns?: number; dtype?: D },
  ): Tensor<ValuesOf<D>>;
  eye<D extends DType = 'f32'>(
    this: Runtime,
    options: { rows: number; columns?: number; dtype?: D },
  ): Tensor<ValuesOf<D>>;

  /**
   * `steps` evenly spaced values, from `start` to exactly `end`.
   * @param dtype Defaults to `'f32'`.
   */
  linspace<D extends DType = 'f32'>(
    this: Runtime,
    start: number,
    end: number,
    steps: number,
    dtype?: D,
  ): Tensor<ValuesOf<D>>;
  linspace<D extends DType = 'f32'>(
    this: Runtime,
    start: number,
    end: number,
    steps: number,
    options?: { dtype?: D },
  ): Tensor<ValuesOf<D>>;
  linspace<D extends DType = 'f32'>(
    this: Runtime,
    start: number,
    end: number,
    options: { steps: number; dtype?: D },
  ): Tensor<ValuesOf<D>>;
  linspace<D extends DType = 'f32'>(
    this: Runtime,
    start: number,
    options: { end: number; steps: number; dtype?: D },
  ): Tensor<ValuesOf<D>>;
  linspace<D extends DType = 'f32'>(
    this: Runtime,
    options: { start: number; end: number; steps: number; dtype?: D },
  ): Tensor<ValuesOf<D>>;

  /** `base` to the power of a `linspace`. */
  logspace(
    this: Runtime,
    start: number,
    end: number,
    steps: number,
    options?: {
      /** Defaults to `10`. */
      base?: number;
    },
  ): Tensor<Floats>;
  logspace(
    this: Runtime,
    start: number,
    end: number,
    options: { steps: number } & {
      /** Defaults to `10`. */
      base?: number;
    },
  ): Tensor<Floats>;
  logspace(
    this: Runtime,
    start: number,
    options: { end: number; steps: number } & {
      /** Defaults to `10`. */
      base?: number;
    },
  ): Tensor<Floats>;
  logspace(
    this: Runtime,
    options: { start: number; end: number; steps: number } & {
      /** Defaults to `10`. */
      base?: number;
    },
  ): Tensor<Floats>;

  /** A raised cosine. A periodic window, as `stft` wants, is a symmetric one without its last value. */
  hannWindow(
    this: Runtime,
    length: number,
    options?: {
      /** Defaults to `true`. */
      periodic?: boolean;
    },
  ): Tensor<Floats>;
  hannWindow(
    this: Runtime,
    options: { length: number } & {
      /** Defaults to `true`. */
      periodic?: boolean;
    },
  ): Tensor<Floats>;

  /** Hamming's window. */
  hammingWindow(
    this: Runtime,
    length: number,
    options?: {
      /** Defaults to `true`. */
      periodic?: boolean;
    },
  ): Tensor<Floats>;
  hammingWindow(
    this: Runtime,
    options: { length: number } & {
      /** Defaults to `true`. */
      periodic?: boolean;
    },
  ): Tensor<Floats>;

  /** Blackman's window. */
  blackmanWindow(
    this: Runtime,
    length: number,
    options?: {
      /** Defaults to `true`. */
      periodic?: boolean;
    },
  ): Tensor<Floats>;
  blackmanWindow(
    this: Runtime,
    options: { length: number } & {
      /** Defaults to `true`. */
      periodic?: boolean;
    },
  ): Tensor<Floats>;
}
