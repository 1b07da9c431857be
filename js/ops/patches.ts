// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats, Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Cells and windows. */
export interface PatchesOps {
  /** Moves channels into space: from `[..., channels * r², height, width]` to `[..., channels, height * r, width * r]`. */
  pixelShuffle<V extends ArrayBufferView>(this: Tensor<V>, upscaleFactor: number): Tensor<V>;
  pixelShuffle<V extends ArrayBufferView>(this: Tensor<V>, options: { upscaleFactor: number }): Tensor<V>;

  /** The reverse of `pixelShuffle`. */
  pixelUnshuffle<V extends ArrayBufferView>(this: Tensor<V>, downscaleFactor: number): Tensor<V>;
  pixelUnshuffle<V extends ArrayBufferView>(this: Tensor<V>, options: { downscaleFactor: number }): Tensor<V>;

  /** Cuts `[batch, height, width, channels]`, padded with zeros, into `[windows, size, size, channels]`. */
  windowPartition<V extends ArrayBufferView>(this: Tensor<V>, size: number): Tensor<V>;
  windowPartition<V extends ArrayBufferView>(this: Tensor<V>, options: { size: number }): Tensor<V>;

  /** The reverse of `windowPartition`, for pictures of this size. */
  windowUnpartition<V extends ArrayBufferView>(this: Tensor<V>, height: number, width: number): Tensor<V>;
  windowUnpartition<V extends ArrayBufferView>(this: Tensor<V>, height: number, options: { width: number }): Tensor<V>;
  windowUnpartition<V extends ArrayBufferView>(this: Tensor<V>, options: { height: number; width: number }): Tensor<V>;

  /** From a table of `[2 * size - 1, channels]`, the row for each query and key: `[size, size, channels]`. */
  relativePositions(this: Tensor): Tensor<Floats>;

  /** To scores of `[..., height * width]`, adds a term for each key's row, `[..., height]`, and column, `[..., width]`. */
  addRelativePositions<V extends ArrayBufferView>(this: Tensor<V>, rows: Tensor, columns: Tensor): Tensor<Promoted<V>>;
}
