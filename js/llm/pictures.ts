// The pictures of a chat: their pixels, and their places in its prompt.
import { isPlainObject, mismatch } from '../check.js';
import { badFile, unsupported } from '../files/file.js';
import { checksum } from '../files/hashes.js';
import { fetchMedia } from '../files/media.js';
import { kindOf } from '../image.js';
import type { Loaded } from './loaded.js';
import type { Pixels } from './types.js';

/** A phone's largest. Each takes 4 bytes until it has been encoded. */
const MAX_PIXELS = 2 ** 26;
const MAX_SIDE = 16384;

export interface Picture {
  /** Past the vocabulary, and the same for the same pixels. */
  id: number;
  pixels: Pixels;
  /** What takes the place of its marker in the prompt. */
  text: string;
  tokens: number;
}

function checkArea({ width, height }: { width: number; height: number }, what: string): void {
  if (width * height > MAX_PIXELS || Math.max(width, height) > MAX_SIDE)
    throw unsupported(`${what} is ${width} × ${height}; the limits are ${MAX_SIDE} a side and ${MAX_PIXELS} pixels`);
}

function arePixels(source: unknown): source is Pixels {
  if (!isPlainObject(source) && kindOf(source) !== 'ImageData') return false;
  const { data, width, height } = source as Pixels;
  const isSize = [width, height].every((side) => Number.isInteger(side) && side > 0);
  return isSize && /^Uint8/.test(kindOf(data)) && data.length === 4 * width * height;
}

/** The browser turns a file as its EXIF says. Like Pillow, it is told to leave colours as they are stored. */
async function decode(source: unknown, what: string): Promise<Pixels> {
  if (typeof OffscreenCanvas === 'undefined')
    throw unsupported(`${what}: this host decodes no pictures; pass { data, width, height } with RGBA bytes`);
  const bitmap = await createImageBitmap(source as ImageBitmapSource, { colorSpaceConversion: 'none' }).catch(
    (cause) => {
      if (source instanceof Blob) throw badFile(`${what} is not a picture that this browser decodes`, cause);
      throw mismatch(what, 'a Blob, a URL, or a loaded image, canvas, video or ImageData', source);
    },
  );
  try {
    checkArea(bitmap, what);
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d', {
      willReadFrequently: true,
    }) as OffscreenCanvasRenderingContext2D;
    context.drawImage(bitmap, 0, 0);
    return context.getImageData(0, 0, bitmap.width, bitmap.height);
  } catch (error) {
    throw (error as Error).name === 'SecurityError'
      ? mismatch(what, 'of this origin, or served with CORS', source)
      : error;
  } finally {
    bitmap.close();
  }
}

async function pixelsOf(source: unknown, what: string, signal: AbortSignal): Promise<Pixels> {
  const isUrl = typeof source === 'string' || source instanceof URL;
  const given = isUrl ? await fetchMedia(source, what, signal) : source;
  const { data, width, height } = arePixels(given) ? given : await decode(given, what);
  checkArea({ width, height }, what);
  // A copy, since the caller may draw the next frame before this one is encoded.
  return { data: arePixels(given) ? new Uint8Array(data) : new Uint8Array(data.buffer), width, height };
}

export class Pictures {
  readonly #ids = new Map<string, number>();

  constructor(private readonly model: Loaded) {}

  async read(sources: [source: unknown, what: string][], signal: AbortSignal): Promise<Picture[]> {
    const [{ engine, info, abilities }, pictures] = [this.model, [] as Picture[]];
    for (const [source, what] of sources) {
      if (!abilities.vision) throw unsupported(`${what}: ${abilities.refusals[1]}`);
      const pixels = await pixelsOf(source, what, signal);
      const key = `${pixels.width} ${await checksum([pixels.data as Uint8Array])}`;
      const id = this.#ids.get(key) ?? info.vocabSize + this.#ids.size;
      this.#ids.set(key, id);
      const text = await engine.layOut(pixels.height, pixels.width);
      pictures.push({ id, pixels, text, tokens: text.split(abilities.vision.placeholder).length - 1 });
      // Refused now, before more are decoded.
      this.model.checkPrompt(
        'chat: the pictures',
        pictures.flatMap(({ tokens }) => Array(tokens).fill(0)),
        'use fewer or smaller ones',
      );
      signal.throwIfAborted();
    }
    return pictures;
  }

  /** A prompt with each picture's id in the place of its placeholders. */
  place(prompt: number[], pictures: Picture[]): number[] {
    const { abilities, text } = this.model;
    if (!abilities.vision || pictures.length === 0) return prompt;
    const { placeholder } = abilities.vision;
    const [token] = Array.from(text.tokenizer.added.find(placeholder), ({ token }) => token.id);
    const ids = pictures.flatMap(({ id, tokens }) => Array<number>(tokens).fill(id)).reverse();
    if (prompt.filter((id) => id === token).length !== ids.length)
      throw badFile(`chat: the tokenizer lacks the special token ${placeholder}`);
    return prompt.map((id) => (id === token ? (ids.pop() as number) : id));
  }
}
