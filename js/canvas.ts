// From a tensor to a picture; on a GPU, without leaving it.
import { invalid, mismatch } from './check.js';
import type { Context } from './context.js';
import { isWhole } from './dtype.js';
import { WeftError } from './errors.js';
import { evaluate } from './handle.js';
import { checkSize, kindOf, ROW_BYTES } from './image.js';
import { runInScope } from './scope.js';
import type { Tensor } from './tensor.js';

type Canvas = HTMLCanvasElement | OffscreenCanvas;

export interface CanvasMethods {
  /**
   * Draws `[height, width]` or `[height, width, 1, 3 or 4]`, floats from 0 to 1 or `u8`, and gives the canvas that size.
   * On WebGPU it is drawn at the call, with nothing read back. On the CPU it is drawn when the promise resolves.
   */
  toCanvas(canvas: Canvas): Promise<void>;
  /** The pixels that `toCanvas` would draw. */
  toImageData(): Promise<ImageData>;
}

const CHANNELS = 4;
/** COPY_DST and RENDER_ATTACHMENT. */
const TEXTURE_USAGE = 0x02 | 0x10;

/** For each runtime, the WebGPU canvas from which 2-D ones are drawn. */
const easels = new WeakMap<Context, OffscreenCanvas>();

/** `[height, width, 4]` from 0 to 255. */
function rgba(call: string, context: Context, picture: Tensor): Tensor {
  const { shape, dtype, ndim, size } = picture;
  const [height, width, channels = 1] = shape;
  if (ndim < 2 || ndim > 3 || size === 0 || ![1, 3, 4].includes(channels)) {
    throw invalid(
      `${call}: shape [${shape.join(', ')}] must be [height, width] or [height, width, 1, 3 or 4], and not empty`,
    );
  }
  if (isWhole(dtype) && dtype !== 'u8' && dtype !== 'bool') {
    throw invalid(`${call}: the values must be floats from 0 to 1 or u8, not ${dtype}; cast them`);
  }
  checkSize(call, context, [width, height]);
  const levels = dtype === 'u8' ? picture.cast('f32') : picture.cast('f32').nanToNum().clamp(0, 1).mul(255).round();
  const colours = levels.reshape([height, width, channels]);
  return channels === CHANNELS ? colours : colours.expand([height, width, 3]).pad([0, 1], { value: 255 });
}

async function imageData(call: string, context: Context, picture: Tensor): Promise<ImageData> {
  if (!globalThis.ImageData) throw new WeftError('unsupported', `${call}: this host has no ImageData; use read()`);
  const { buffer } = await runInScope(context, () => rgba(call, context, picture).cast('u8').read());
  return new ImageData(new Uint8ClampedArray(buffer), picture.shape[1], picture.shape[0]);
}

function resize(canvas: Canvas, { shape: [height, width] }: Tensor): void {
  if (canvas.width !== width) canvas.width = width;
  if (canvas.height !== height) canvas.height = height;
}

function present(context: Context, picture: Tensor, surface: GPUCanvasContext): void {
  const { device } = context.runtime;
  const [colours, alpha] = rgba('toCanvas', context, picture).split([3, 1], 2);
  const [height, width] = picture.shape;
  const bytesPerRow = Math.ceil((width * CHANNELS) / ROW_BYTES) * ROW_BYTES;
  const premultiplied = context.runtime.concat([colours.mul(alpha).div(255).round(), alpha], 2);
  const { buffer, offset } = premultiplied
    .flatten(1)
    .pad([0, bytesPerRow - width * CHANNELS])
    .cast('u8')
    .gpuBuffer();
  resize(surface.canvas, picture);
  surface.configure({ device, format: 'rgba8unorm', usage: TEXTURE_USAGE, alphaMode: 'premultiplied' });
  const encoder = device.createCommandEncoder({ label: 'toCanvas' });
  encoder.copyBufferToTexture({ buffer, offset, bytesPerRow }, { texture: surface.getCurrentTexture() }, [
    width,
    height,
  ]);
  device.queue.submit([encoder.finish()]);
}

function contextFor<T>(canvas: Canvas, kind: '2d' | 'webgpu'): T | null {
  try {
    return (canvas as OffscreenCanvas).getContext(kind as '2d') as T | null;
  } catch (cause) {
    throw new WeftError('invalid-argument', `toCanvas: the canvas cannot be drawn on here (${cause})`, { cause });
  }
}

/** A new canvas becomes a 2-D one, so that the page can draw over the picture. */
async function draw(context: Context, picture: Tensor, canvas: Canvas): Promise<void> {
  if (!['HTMLCanvasElement', 'OffscreenCanvas'].includes(kindOf(canvas)))
    throw mismatch('toCanvas: canvas', 'a canvas', canvas);
  const flat = contextFor<OffscreenCanvasRenderingContext2D>(canvas, '2d');
  if (flat && context.machine) {
    const pixels = await imageData('toCanvas', context, picture);
    resize(canvas, picture);
    return flat.putImageData(pixels, 0, 0);
  }
  if (flat && !easels.has(context)) easels.set(context, new OffscreenCanvas(1, 1));
  const surface =
    !context.machine && contextFor<GPUCanvasContext>(flat ? (easels.get(context) as Canvas) : canvas, 'webgpu');
  if (!surface)
    throw invalid(`toCanvas: the canvas has a context that is not '2d'${context.machine ? '' : " or 'webgpu'"}`);
  runInScope(context, () => present(context, picture, surface));
  if (!flat) return;
  resize(canvas, picture);
  flat.save();
  flat.resetTransform();
  Object.assign(flat, { globalAlpha: 1, globalCompositeOperation: 'copy' });
  flat.drawImage(surface.canvas, 0, 0);
  flat.restore();
}

/** @internal */
export const canvasMethods = {
  toCanvas(this: Tensor, canvas: Canvas, ...surplus: unknown[]) {
    return evaluate(this, 'toCanvas', surplus, ({ context }) => draw(context, this, canvas));
  },
  toImageData(this: Tensor, ...surplus: unknown[]) {
    return evaluate(this, 'toImageData', surplus, ({ context }) => imageData('toImageData', context, this));
  },
};
