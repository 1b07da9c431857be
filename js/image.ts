// From a picture to a tensor; on a GPU, without leaving it.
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
/** Four channels of `f32`. */
const PIXEL_BYTES = 16;
/** Rows of a texture copy start at multiples of 256 bytes. @internal */
export const ROW_BYTES = 256;
const ROW_PIXELS = ROW_BYTES / PIXEL_BYTES;
/** The largest canvas that all desktop browsers draw on. */
const MAX_CANVAS_SIDE = 16384;
/** COPY_SRC, COPY_DST and RENDER_ATTACHMENT. */
const TEXTURE_USAGE = 0x01 | 0x02 | 0x10;

/** @internal */
export function kindOf(source: unknown): string {
  return Object.prototype.toString.call(source).slice(8, -1);
}

/** Refuses a picture that is too large for a texture, or on the CPU for a canvas. @internal */
export function checkSize(call: string, { machine, runtime }: Context, size: number[]): void {
  const limit = machine ? MAX_CANVAS_SIDE : runtime.device.limits.maxTextureDimension2D;
  if (size.every((length) => length <= limit)) return;
  throw new WeftError(
    'unsupported',
    `${call}: the picture is ${size.join(' × ')}; this device's limit is ${limit} a side`,
  );
}

function sizeOf(source: ImageSource, context: Context): number[] {
  const fields = SIZE_FIELDS[kindOf(source)];
  if (!fields) throw mismatch('fromImage: source', 'an image, canvas, video, video frame or ImageData', source);
  const size = fields.map((field): number => Reflect.get(source, field));
  if (!size.every((length) => length > 0)) throw invalid('fromImage: source is empty, closed or has not loaded yet');
  checkSize('fromImage', context, size);
  return size;
}

/** Not by way of a canvas, which would round the colours of translucent pixels. */
function writePixels(queue: GPUQueue, { data, width, height }: ImageData, texture: GPUTexture): void {
  const floats = new Float32Array(data.length);
  for (let index = 0; index < data.length; index++) floats[index] = data[index] / 255;
  queue.writeTexture({ texture }, floats, { bytesPerRow: width * PIXEL_BYTES }, [width, height]);
}

function onCanvas(source: ImageSource, width: number, height: number): OffscreenCanvas {
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext('2d') as OffscreenCanvasRenderingContext2D;
  if (kindOf(source) === 'ImageData') context.putImageData(source as ImageData, 0, 0);
  else context.drawImage(source as CanvasImageSource, 0, 0, width, height);
  return canvas;
}

function isSrgbBytes(source: ImageSource): source is ImageData {
  if (kindOf(source) !== 'ImageData') return false;
  const { data, colorSpace = 'srgb' } = source as ImageData;
  return data.BYTES_PER_ELEMENT === 1 && colorSpace === 'srgb';
}

function copyToTexture(queue: GPUQueue, source: ImageSource, texture: GPUTexture): void {
  const { width, height } = texture;
  const copy = (source: ImageSource) => queue.copyExternalImageToTexture({ source }, { texture }, [width, height]);
  try {
    copy(source);
  } catch (error) {
    // Firefox does not take an ImageData, a video or a video frame, nor Chromium a video that it composites in software.
    if (!['TypeError', 'OperationError'].includes((error as Error).name)) throw error;
    if (isSrgbBytes(source)) writePixels(queue, source, texture);
    else copy(onCanvas(source, width, height));
  }
}

function cannotCopy(cause: unknown): WeftError {
  return new WeftError('invalid-argument', `fromImage: the browser cannot copy source (${cause})`, { cause });
}

function bytesOf(source: ImageSource, width: number, height: number): Uint8ClampedArray {
  try {
    if (isSrgbBytes(source)) return source.data;
    const context = onCanvas(source, width, height).getContext('2d') as OffscreenCanvasRenderingContext2D;
    return context.getImageData(0, 0, width, height).data;
  } catch (cause) {
    throw cannotCopy(cause);
  }
}

function onCpu(runtime: Runtime, context: Context, source: ImageSource): Tensor {
  const [width, height] = sizeOf(source, context);
  const { buffer, byteOffset, length } = bytesOf(source, width, height);
  const bytes = new Uint8Array(buffer, byteOffset, length);
  return runInScope(context, () => runtime.tensor(bytes, { shape: [height, width, 4], dtype: 'u8' }).div(255));
}

/** @internal */
export function fromImage(context: Context, source: ImageSource): Tensor {
  const { runtime } = context;
  context.assertNotTracing('fromImage');
  return context.machine ? onCpu(runtime, context, source) : onGpu(runtime, context, source);
}

function onGpu(runtime: Runtime, context: Context, source: ImageSource): Tensor {
  const { device } = runtime;
  const [width, height] = sizeOf(source, context);
  const paddedWidth = Math.ceil(width / ROW_PIXELS) * ROW_PIXELS;
  return runInScope(context, () => {
    const pixels = runtime.zeros([height, paddedWidth, 4]);
    const { buffer, offset } = pixels.gpuBuffer();
    const size = [width, height];
    const texture = device.createTexture({ label: 'fromImage', size, format: 'rgba32float', usage: TEXTURE_USAGE });
    try {
      copyToTexture(device.queue, source, texture);
      const encoder = device.createCommandEncoder({ label: 'fromImage' });
      encoder.copyTextureToBuffer({ texture }, { buffer, offset, bytesPerRow: paddedWidth * PIXEL_BYTES }, size);
      device.queue.submit([encoder.finish()]);
    } catch (cause) {
      throw cannotCopy(cause);
    } finally {
      texture.destroy();
    }
    return width === paddedWidth ? pixels : pixels.slice(1, 0, width).clone();
  });
}
