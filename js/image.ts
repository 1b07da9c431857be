// From a picture to a tensor without leaving the GPU.
import { invalid, mismatch } from './check.js';
import type { Context } from './context.js';
import { WeftError } from './errors.js';
import type { Runtime } from './runtime.js';
import { runInScope } from './scope.js';
import type { Tensor } from './tensor.js';

/** Anything with pixels that WebGPU can copy. */
export type ImageSource =
  ImageBitmap | ImageData | HTMLImageElement | HTMLVideoElement | HTMLCanvasElement | OffscreenCanvas | VideoFrame;

/** The fields that hold each kind's size in pixels. Kinds go by name, as a worker has no DOM classes. */
const SIZE_FIELDS: Record<string, [string, string] | undefined> = {
  ImageBitmap: ['width', 'height'],
  ImageData: ['width', 'height'],
  HTMLCanvasElement: ['width', 'height'],
  OffscreenCanvas: ['width', 'height'],
  HTMLImageElement: ['naturalWidth', 'naturalHeight'],
  HTMLVideoElement: ['videoWidth', 'videoHeight'],
  VideoFrame: ['displayWidth', 'displayHeight'],
};
const PIXEL_BYTES = 16;
/** Rows of a texture copy start at multiples of 256 bytes. */
const ROW_PIXELS = 256 / PIXEL_BYTES;
/** COPY_SRC, COPY_DST and RENDER_ATTACHMENT. */
const TEXTURE_USAGE = 0x01 | 0x02 | 0x10;

function sizeOf(source: ImageSource, device: GPUDevice): number[] {
  const fields = SIZE_FIELDS[Object.prototype.toString.call(source).slice(8, -1)];
  if (!fields) throw mismatch('fromImage: source', 'an image, canvas, video, video frame or ImageData', source);
  const size = fields.map((field): number => Reflect.get(source, field));
  if (!size.every((length) => length > 0)) throw invalid('fromImage: source is empty, closed or has not loaded yet');
  const limit = device.limits.maxTextureDimension2D;
  if (size.some((length) => length > limit)) {
    throw new WeftError(
      'unsupported',
      `fromImage: source is ${size.join(' × ')}; this device's limit is ${limit} a side`,
    );
  }
  return size;
}

/** @internal */
export function fromImage(runtime: Runtime, context: Context, source: ImageSource): Tensor {
  context.assertNotTracing('fromImage');
  const { device } = runtime;
  const [width, height] = sizeOf(source, device);
  const paddedWidth = Math.ceil(width / ROW_PIXELS) * ROW_PIXELS;
  return runInScope(context, () => {
    const pixels = runtime.zeros([height, paddedWidth, 4]);
    const { buffer, offset } = pixels.gpuBuffer();
    const size = [width, height];
    const texture = device.createTexture({ label: 'fromImage', size, format: 'rgba32float', usage: TEXTURE_USAGE });
    try {
      device.queue.copyExternalImageToTexture({ source }, { texture }, size);
      const encoder = device.createCommandEncoder({ label: 'fromImage' });
      encoder.copyTextureToBuffer({ texture }, { buffer, offset, bytesPerRow: paddedWidth * PIXEL_BYTES }, size);
      device.queue.submit([encoder.finish()]);
    } catch (cause) {
      throw new WeftError('invalid-argument', `fromImage: the browser cannot copy source (${cause})`, { cause });
    } finally {
      texture.destroy();
    }
    return width === paddedWidth ? pixels : pixels.slice(1, 0, width).clone();
  });
}
