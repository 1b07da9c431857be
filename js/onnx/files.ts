// Fetches an ONNX file, and the files beside it that hold its weights.
import { arrayOf, type Check, checkOptions, describe, invalid, isPlainObject, mismatch, string } from '../check.js';
import {
  BlobFile,
  badFile,
  concat,
  type ModelFile,
  refuseWrongContent,
  SNIFF_BYTES,
  unsupported,
} from '../files/file.js';
import { type Access, type Folder, openFolder } from '../files/folder.js';
import { isAppleDouble } from '../files/local.js';
import { encodePath, type Location, locate, staysInside } from '../files/source.js';
import { breathe } from '../files/tasks.js';
import type { ModelSource, Progress } from '../files/types.js';
import { builtin } from '../host/node.js';

/** Where an ONNX file is, or its bytes. A list of `File`s may hold its external data too. */
export type OnnxSource = ModelSource | Uint8Array | ArrayBufferLike;

/** A file of weights: its path as the model names it, and where it is. A text alone is both. */
export type ExternalData = string | { path: string; data: OnnxSource };

/** Each is held whole while it is uploaded, and browsers have no longer arrays. */
const MAX_FILE_BYTES = 2 ** 31 - 1;

type Place = Location | { bytes: Uint8Array };

const plainPath = (path: string): string => path.replace(/^(\.\/)+/, '');

function placeOf(source: unknown, what: string): Place {
  if (source instanceof Uint8Array) return { bytes: source };
  const isBuffer = /^\[object (Shared)?ArrayBuffer\]$/.test(Object.prototype.toString.call(source));
  return isBuffer ? { bytes: new Uint8Array(source as ArrayBuffer) } : locate(source, what);
}

/** @internal */
export const externalData: Check<[path: string, Place][]> = arrayOf((entry, what) => {
  if (typeof entry !== 'string' && !isPlainObject(entry)) throw mismatch(what, 'a path or { path, data }', entry);
  const { path, data } = checkOptions(what, typeof entry === 'string' ? { path: entry, data: entry } : entry, {
    path: string,
    data: placeOf,
  });
  return [plainPath(string(path, `${what}: path`)), data ?? placeOf(data, what)];
});

/** @internal */
export class OnnxFiles {
  readonly #place: Place;
  readonly #folders: Folder[] = [];
  readonly #progress = { loaded: 0, total: 0 };

  constructor(
    private readonly call: string,
    source: unknown,
    private readonly given: [path: string, Place][],
    private readonly access: Access,
    private readonly signal: AbortSignal,
    private readonly onProgress?: (progress: Progress) => void,
  ) {
    this.#place = placeOf(source, call);
  }

  model(): Promise<Uint8Array> {
    return this.#read(this.#place);
  }

  async external(named: string): Promise<Uint8Array> {
    const path = plainPath(named);
    const given = this.given.find((entry) => entry[0] === path);
    if (given) return this.#read(given[1]);
    if (!staysInside(path)) throw badFile(`the model names the file ${describe(named)}, which is outside its folder`);
    const beside = await this.#beside(path);
    if (beside) return this.#read(beside);
    throw invalid(`${this.call}: the model's weights are in ${describe(named)}; pass that file in externalData`);
  }

  /** Keeps a file that turned out to be bad out of the cache. */
  async tidyUp(badFile: boolean): Promise<void> {
    await Promise.all(this.#folders.map((folder) => folder.tidyUp({ badFile, reachedWeights: true })));
  }

  async #beside(path: string): Promise<Place | undefined> {
    const place = this.#place;
    if ('path' in place) {
      const { dirname, join } = builtin('node:path');
      return { path: join(dirname(place.path), path) };
    }
    if ('files' in place) {
      const whole = this.#modelAmong(place.files)[0].replace(/[^/]*$/, '') + path;
      const found = place.files.find(([name]) => name === whole);
      return found && { files: [found] };
    }
    if ('bytes' in place || /^(blob|data):/.test(place.url)) return undefined;
    return { url: new URL(encodePath(path) + new URL(place.url).search, place.url).href };
  }

  #modelAmong(files: [string, Blob][]): [string, Blob] {
    const models = files.length === 1 ? files : files.filter(([path]) => /\.onnx$/i.test(path) && !isAppleDouble(path));
    if (models.length === 1) return models[0];
    throw invalid(`${this.call}: the files must hold one .onnx file, but hold ${models.length}`);
  }

  async #open(location: Location): Promise<ModelFile> {
    if ('files' in location) return new BlobFile(...this.#modelAmong(location.files), this.signal);
    const folder = await openFolder(location, this.access, this.signal);
    this.#folders.push(folder);
    const file = folder.entry === undefined ? folder.itself : folder.file(folder.entry);
    if (file) return file;
    throw invalid(`${this.call}: the source is a folder; name the .onnx file in it`);
  }

  async #read(place: Place): Promise<Uint8Array> {
    if ('bytes' in place) {
      refuseWrongContent('the model', place.bytes);
      return place.bytes;
    }
    const file = await this.#open(place);
    const { bytes: start, size = 0 } = await file.head(SNIFF_BYTES);
    refuseWrongContent(file.label, start);
    const tooLarge = () => unsupported(`${file.label} is over 2 GiB; save the weights as several external files`);
    if (size > MAX_FILE_BYTES) throw tooLarge();
    this.#progress.total += size;
    // A server may hide the size, or give that of the compressed file.
    const [whole, beyond]: [Uint8Array, Uint8Array[]] = [new Uint8Array(size), []];
    let length = 0;
    for await (const chunk of file.chunks(size)) {
      const fitting = chunk.subarray(0, Math.max(size - length, 0));
      if (fitting.length > 0) whole.set(fitting, length);
      if (fitting.length < chunk.length) beyond.push(chunk.slice(fitting.length));
      length += chunk.length;
      if (length > MAX_FILE_BYTES) throw tooLarge();
      this.#progress.loaded += chunk.length;
      this.onProgress?.({ ...this.#progress, total: Math.max(this.#progress.total, this.#progress.loaded) });
      await breathe();
    }
    return beyond.length > 0 ? concat([whole, ...beyond]) : whole.subarray(0, length);
  }
}
