// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { Axes } from './types.js';

/** Axes. These give views, as `reshape` does. */
export interface AxesOps {
  /** Drops those of some axes, or of all, that have size 1. */
  squeeze<V extends ArrayBufferView>(this: Tensor<V>, axis?: Axes): Tensor<V>;
  squeeze<V extends ArrayBufferView>(this: Tensor<V>, options?: { axis?: Axes }): Tensor<V>;

  /** Adds an axis of size 1. */
  unsqueeze<V extends ArrayBufferView>(this: Tensor<V>, axis: number): Tensor<V>;
  unsqueeze<V extends ArrayBufferView>(this: Tensor<V>, options: { axis: number }): Tensor<V>;

  /**
   * Joins the axes from `start` to `end`, both included.
   * @param start Defaults to `0`.
   * @param end Defaults to `-1`.
   */
  flatten<V extends ArrayBufferView>(this: Tensor<V>, start?: number, end?: number): Tensor<V>;
  flatten<V extends ArrayBufferView>(
    this: Tensor<V>,
    start: number | undefined,
    options?: { end?: number },
  ): Tensor<V>;
  flatten<V extends ArrayBufferView>(this: Tensor<V>, options?: { start?: number; end?: number }): Tensor<V>;

  /** Splits an axis into several, of which one size may be -1. */
  unflatten<V extends ArrayBufferView>(this: Tensor<V>, axis: number, sizes: readonly number[]): Tensor<V>;
  unflatten<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    options: { sizes: readonly number[] },
  ): Tensor<V>;
  unflatten<V extends ArrayBufferView>(
    this: Tensor<V>,
    options: { axis: number; sizes: readonly number[] },
  ): Tensor<V>;

  /** One slice of an axis, without that axis. A negative index counts from the end. */
  select<V extends ArrayBufferView>(this: Tensor<V>, axis: number, index: number): Tensor<V>;
  select<V extends ArrayBufferView>(this: Tensor<V>, axis: number, options: { index: number }): Tensor<V>;
  select<V extends ArrayBufferView>(this: Tensor<V>, options: { axis: number; index: number }): Tensor<V>;

  /** `length` slices of an axis from `start`, which may count from the end. */
  narrow<V extends ArrayBufferView>(this: Tensor<V>, axis: number, start: number, length: number): Tensor<V>;
  narrow<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    start: number,
    options: { length: number },
  ): Tensor<V>;
  narrow<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    options: { start: number; length: number },
  ): Tensor<V>;
  narrow<V extends ArrayBufferView>(
    this: Tensor<V>,
    options: { axis: number; start: number; length: number },
  ): Tensor<V>;

  /**
   * Pieces of an axis: of one size, but for a shorter last one, or of each of some sizes.
   * @param axis Defaults to `0`.
   */
  split<V extends ArrayBufferView>(this: Tensor<V>, sizes: number | readonly number[], axis?: number): Tensor<V>[];
  split<V extends ArrayBufferView>(
    this: Tensor<V>,
    sizes: number | readonly number[],
    options?: { axis?: number },
  ): Tensor<V>[];
  split<V extends ArrayBufferView>(
    this: Tensor<V>,
    options: { sizes: number | readonly number[]; axis?: number },
  ): Tensor<V>[];

  /**
   * At most so many pieces of an axis, of one size but for a shorter last one.
   * @param axis Defaults to `0`.
   */
  chunk<V extends ArrayBufferView>(this: Tensor<V>, chunks: number, axis?: number): Tensor<V>[];
  chunk<V extends ArrayBufferView>(this: Tensor<V>, chunks: number, options?: { axis?: number }): Tensor<V>[];
  chunk<V extends ArrayBufferView>(this: Tensor<V>, options: { chunks: number; axis?: number }): Tensor<V>[];

  /**
   * Each slice of an axis, without that axis.
   * @param axis Defaults to `0`.
   */
  unbind<V extends ArrayBufferView>(this: Tensor<V>, axis?: number): Tensor<V>[];
  unbind<V extends ArrayBufferView>(this: Tensor<V>, options?: { axis?: number }): Tensor<V>[];

  /** Moves some axes to other places, and keeps the rest in their order. */
  moveAxis<V extends ArrayBufferView>(this: Tensor<V>, source: Axes, destination: Axes): Tensor<V>;
  moveAxis<V extends ArrayBufferView>(this: Tensor<V>, source: Axes, options: { destination: Axes }): Tensor<V>;
  moveAxis<V extends ArrayBufferView>(this: Tensor<V>, options: { source: Axes; destination: Axes }): Tensor<V>;

  /** Another name for `moveAxis`. */
  moveDim: Tensor['moveAxis'];

  /** Another name for `moveAxis`. */
  movedim: Tensor['moveAxis'];

  /** The transpose of a matrix. A vector stays as it is. */
  t<V extends ArrayBufferView>(this: Tensor<V>): Tensor<V>;

  /**
   * A diagonal of two axes, counted up from the main one, as a new last axis in their place.
   * @param offset Defaults to `0`.
   * @param axis1 Defaults to `0`.
   * @param axis2 Defaults to `1`.
   */
  diagonal<V extends ArrayBufferView>(this: Tensor<V>, offset?: number, axis1?: number, axis2?: number): Tensor<V>;
  diagonal<V extends ArrayBufferView>(
    this: Tensor<V>,
    offset: number | undefined,
    axis1: number | undefined,
    options?: { axis2?: number },
  ): Tensor<V>;
  diagonal<V extends ArrayBufferView>(
    this: Tensor<V>,
    offset: number | undefined,
    options?: { axis1?: number; axis2?: number },
  ): Tensor<V>;
  diagonal<V extends ArrayBufferView>(
    this: Tensor<V>,
    options?: { offset?: number; axis1?: number; axis2?: number },
  ): Tensor<V>;
}
