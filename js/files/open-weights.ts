import { boolean, callback, checkOptions, refuseSurplus, signal } from '../check.js';
import { contextOf, disposeSymbol } from '../context.js';
import type { Runtime } from '../runtime.js';
import type { Tensor } from '../tensor.js';
import { slotsReady } from '../wasm/weft.js';
import { readCheckpoint } from './checkpoint.js';
import { isBadFile } from './file.js';
import { type Folder, openFolder } from './folder.js';
import { decodeArray, isStoredArray } from './metadata.js';
import { headers, locate } from './source.js';
import { follow } from './tasks.js';
import type { DownloadOptions, MetadataValue, ModelSource, Progress } from './types.js';
import { uploadTensors } from './upload.js';

/** The contents of a GGUF or safetensors file, on the GPU. */
export interface Weights extends Disposable {
  /** By the file's names, in the file's types, with shapes outermost axis first. */
  readonly tensors: Map<string, Tensor>;
  /** GGUF's keys and values, or the `__metadata__` of a safetensors file. */
  readonly metadata: Record<string, MetadataValue>;
  /** Disposes every tensor. */
  dispose(): void;
}

/** The checks of {@link DownloadOptions}. @internal */
export const DOWNLOAD_OPTIONS = {
  cache: boolean,
  headers,
  onProgress: callback<(progress: Progress) => void>(),
  signal,
};

/** Streams a GGUF or safetensors file, or all parts of a split one, to the GPU. */
export function openWeights(rt: Runtime, source: ModelSource, options?: DownloadOptions): Promise<Weights>;
export async function openWeights(
  rt: Runtime,
  source: ModelSource,
  options?: DownloadOptions,
  ...surplus: unknown[]
): Promise<Weights> {
  refuseSurplus('openWeights', surplus);
  const context = contextOf(rt, 'openWeights: rt');
  const location = locate(source, 'openWeights');
  const { cache = true, headers = {}, onProgress, signal } = checkOptions('openWeights', options, DOWNLOAD_OPTIONS);
  const load = follow(signal);
  const tensors = new Map<string, Tensor>();
  const owned: Tensor[] = [];
  const slots: number[] = [];
  const dispose = (): void => {
    for (const tensor of owned.splice(0)) tensor.dispose();
  };
  let folder: Folder | undefined;
  let reachedWeights = false;
  try {
    load.signal.throwIfAborted();
    folder = await openFolder(location, { cache: cache ? 'write' : 'off', headers }, load.signal);
    const files = await readCheckpoint(folder);
    reachedWeights = true;
    await uploadTensors(rt, files, {
      wants: () => true,
      take({ name }, upload) {
        const slot = upload.finish(context.session);
        const tensor = context.wrap(slot);
        slots.push(slot);
        owned.push(tensor);
        tensors.set(name, tensor);
      },
      onProgress,
      signal: load.signal,
    });
    await slotsReady(context.session, Uint32Array.from(slots));
    const entries = Object.entries(files[0].metadata);
    for (const entry of entries) if (isStoredArray(entry[1])) entry[1] = await decodeArray(entry[1]);
    const metadata = Object.fromEntries(entries) as Weights['metadata'];
    return { tensors, metadata, dispose, [disposeSymbol]: dispose };
  } catch (error) {
    // Ends the requests that the failure left running.
    load.abort();
    dispose();
    await folder?.tidyUp({ badFile: isBadFile(error), reachedWeights });
    throw error;
  } finally {
    load.release();
  }
}
