// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { DType, Shape, ValuesOf } from '../dtype.js';
import type { Runtime } from '../runtime.js';
import type { Tensor } from '../tensor.js';

/** New tensors. These are methods of the runtime. */
export interface CreationOps {
  /**
   * A tensor of zeros, of any type.
   * @param dtype Defaults to `'f32'`.
   */
  zeros<D extends DType = 'f32'>(this: Runtime, shape: Shape, dtype?: D): Tensor<ValuesOf<D>>;
  zeros<D extends DType = 'f32'>(this: Runtime, shape: Shape, options?: { dtype?: D }): Tensor<ValuesOf<D>>;
  zeros<D extends DType = 'f32'>(this: Runtime, options: { shape: Shape; dtype?: D }): Tensor<ValuesOf<D>>;

  /**
   * A tensor of ones.
   * @param dtype Defaults to `'f32'`.
   */
  ones<D extends DType = 'f32'>(this: Runtime, shape: Shape, dtype?: D): Tensor<ValuesOf<D>>;
  ones<D extends DType = 'f32'>(this: Runtime, shape: Shape, options?: { dtype?: D }): Tensor<ValuesOf<D>>;
  ones<D extends DType = 'f32'>(this: Runtime, options: { shape: Shape; dtype?: D }): Tensor<ValuesOf<D>>;

  /**
   * A tensor of one value, which may be infinite or NaN.
   * @param dtype Defaults to `'f32'`.
   */
  full<D extends DType = 'f32'>(this: Runtime, shape: Shape, value: number, dtype?: D): Tensor<ValuesOf<D>>;
  full<D extends DType = 'f32'>(
    this: Runtime,
    shape: Shape,
    value: number,
    options?: { dtype?: D },
  ): Tensor<ValuesOf<D>>;
  full<D extends DType = 'f32'>(
    this: Runtime,
    shape: Shape,
    options: { value: number; dtype?: D },
  ): Tensor<ValuesOf<D>>;
  full<D extends DType = 'f32'>(
    this: Runtime,
    options: { shape: Shape; value: number; dtype?: D },
  ): Tensor<ValuesOf<D>>;

  /** Zeros in the shape and type of a tensor. */
  zerosLike<D extends DType = DType>(this: Runtime, tensor: Tensor, dtype?: D): Tensor<ValuesOf<D>>;
  zerosLike<D extends DType = DType>(this: Runtime, tensor: Tensor, options?: { dtype?: D }): Tensor<ValuesOf<D>>;

  /** Ones in the shape and type of a tensor. */
  onesLike<D extends DType = DType>(this: Runtime, tensor: Tensor, dtype?: D): Tensor<ValuesOf<D>>;
  onesLike<D extends DType = DType>(this: Runtime, tensor: Tensor, options?: { dtype?: D }): Tensor<ValuesOf<D>>;

  /** One value in the shape and type of a tensor. */
  fullLike<D extends DType = DType>(this: Runtime, tensor: Tensor, value: number, dtype?: D): Tensor<ValuesOf<D>>;
  fullLike<D extends DType = DType>(
    this: Runtime,
    tensor: Tensor,
    value: number,
    options?: { dtype?: D },
  ): Tensor<ValuesOf<D>>;
  fullLike<D extends DType = DType>(
    this: Runtime,
    tensor: Tensor,
    options: { value: number; dtype?: D },
  ): Tensor<ValuesOf<D>>;

  /**
   * Joins tensors along an axis that they have. Their other sizes must be equal.
   * @param axis Defaults to `0`.
   */
  concat(this: Runtime, tensors: readonly Tensor[], axis?: number): Tensor;
  concat(this: Runtime, tensors: readonly Tensor[], options?: { axis?: number }): Tensor;

  /** Another name for `concat`. */
  cat: Runtime['concat'];

  /**
   * Joins tensors of one shape along a new axis.
   * @param axis Defaults to `0`.
   */
  stack(this: Runtime, tensors: readonly Tensor[], axis?: number): Tensor;
  stack(this: Runtime, tensors: readonly Tensor[], options?: { axis?: number }): Tensor;
}
