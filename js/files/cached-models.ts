// The public calls that list, size and empty the download cache.
import { refuseSurplus } from '../check.js';
import { isUnfinished, LAYOUT, removeModel } from './cache.js';
import { MODEL_FILE } from './cache-writer.js';
import { locate } from './source.js';
import { directory, remove, subfolders } from './storage.js';
import type { Directory } from './store.js';
import type { ModelSource } from './types.js';

/** A model in the download cache. */
export interface CachedModel {
  /** The address of its file or folder; `loadModel` and `deleteCachedModel` accept it. */
  url: string;
  /** What it takes in storage, unfinished downloads included. */
  bytes: number;
  /** Whether a download of one of its files was cut short, or is still going. The next load resumes it. */
  unfinished: boolean;
}

async function bytesIn(parent: Directory): Promise<number> {
  let bytes = 0;
  for (const { name, isFolder } of await parent.entries()) {
    // A load in progress may remove an entry at any moment.
    const size = isFolder ? parent.folder(name, false).then(bytesIn) : parent.read(name).then((file) => file.size);
    bytes += await size.catch(() => 0);
  }
  return bytes;
}

/** The models in the download cache: this origin's, or outside a browser this user's. */
export function listCachedModels(): Promise<CachedModel[]>;
export async function listCachedModels(...surplus: unknown[]): Promise<CachedModel[]> {
  refuseSurplus('listCachedModels', surplus);
  const models: CachedModel[] = [];
  for (const name of await subfolders([LAYOUT])) {
    try {
      const folder = await directory([LAYOUT, name]);
      const { url } = JSON.parse(await (await folder.read(MODEL_FILE)).text());
      models.push({ url, bytes: await bytesIn(folder), unfinished: await isUnfinished([LAYOUT, name]) });
    } catch {
      // Not yet a model, or no longer one.
    }
  }
  return models.sort((a, b) => a.url.localeCompare(b.url));
}

/** The bytes that the download cache takes. */
export function cacheSize(): Promise<number>;
export async function cacheSize(...surplus: unknown[]): Promise<number> {
  refuseSurplus('cacheSize', surplus);
  return directory([])
    .then(bytesIn)
    .catch(() => 0);
}

/** Removes every model from the download cache. A load in progress goes on from the network. */
export function clearCache(): Promise<void>;
export async function clearCache(...surplus: unknown[]): Promise<void> {
  refuseSurplus('clearCache', surplus);
  await remove([LAYOUT]);
}

/** Removes a model from the download cache, and tells whether it was there. */
export function deleteCachedModel(source: ModelSource): Promise<boolean>;
export async function deleteCachedModel(source: ModelSource, ...surplus: unknown[]): Promise<boolean> {
  refuseSurplus('deleteCachedModel', surplus);
  const location = locate(source, 'deleteCachedModel');
  return 'url' in location && removeModel(location.url);
}
