// From a page's own GPU buffer to a tensor.
import { arrayOf, checkOptions, integer, invalid, isPlainObject, mismatch, oneOf } from './check.js';
import type { Context } from './context.js';
import { handleOf } from './handle.js';
import { kindOf } from './image.js';
import { runInScope } from './scope.js';
import type { Tensor } from './tensor.js';

/** Where values lie on `rt.device`, in bytes. What `gpuBuffer()` gives will do. */
export interface BufferPlace {
  buffer: GPUBuffer;
  /** A multiple of 4. Defaults to 0. */
  offset?: number;
  /** The bytes that may be read. Defaults to the rest of the buffer. */
  size?: number;
}

const COPY_SRC = 0x04;
/** WebGPU copies whole words. */
const WORD_BYTES = 4;
const PLACE = { buffer: (value: unknown) => value as GPUBuffer, offset: integer(0), size: integer(0) };
const OPTIONS = {
  shape: arrayOf(integer(0)),
  dtype: oneOf('f32', 'f16', 'bf16', 'u8', 'i8', 'u32', 'i32', 'i64', 'bool'),
};

/** @internal */
export function fromBuffer(context: Context, source: unknown, options: unknown): Tensor {
  context.assertNotTracing('fromBuffer');
  const { runtime, session } = context;
  const { device } = runtime;
  if (!isPlainObject(source)) throw mismatch('fromBuffer: source', '{ buffer, offset }', source);
  const { buffer, offset = 0, size: allowed = Infinity } = checkOptions('fromBuffer', source, PLACE);
  const { shape, dtype } = checkOptions('fromBuffer', options, OPTIONS);
  if (!buffer || kindOf(buffer) !== 'GPUBuffer') throw mismatch('fromBuffer: buffer', 'a GPUBuffer', buffer);
  if (!shape) throw invalid('fromBuffer: shape is missing');
  if (!(buffer.usage & COPY_SRC)) throw invalid('fromBuffer: the buffer needs the usage COPY_SRC');
  if (offset % WORD_BYTES !== 0)
    throw invalid(`fromBuffer: offset must be a multiple of ${WORD_BYTES}, but is ${offset}`);
  return runInScope(context, () => {
    const tensor = runtime.zeros(shape, dtype);
    const target = tensor.gpuBuffer();
    const copied = Math.ceil(target.size / WORD_BYTES) * WORD_BYTES;
    if (target.size > allowed || offset + copied > buffer.size) {
      const room = Math.max(0, Math.min(allowed, buffer.size - offset));
      throw invalid(
        `fromBuffer: shape [${shape.join(', ')}] of ${tensor.dtype} takes ${copied} bytes, but the buffer has ${room} there`,
      );
    }
    session.entrust(handleOf(tensor, 'fromBuffer').id, () => {
      const encoder = device.createCommandEncoder({ label: 'fromBuffer' });
      encoder.copyBufferToBuffer(buffer, offset, target.buffer, target.offset, copied);
      device.queue.submit([encoder.finish()]);
    });
    return tensor;
  });
}
