// The public calls that list, size and empty the download cache.
import { type Directory, directory, LAYOUT, read, remove, removeModel } from './cache.js';
import { locate } from './source.js';
import type { ModelSource } from './types.js';

/** A model in the download cache. */
export interface CachedModel {
  /** The address of its file or folder; `loadModel` and `deleteCachedModel` accept it. */
  url: string;
  /** What it takes in storage, unfinished downloads included. */
  bytes: number;
}

async function bytesIn(parent: Directory): Promise<number> {
  let bytes = 0;
  for await (const entry of parent.values()) {
    // A load in progress may remove an entry at any moment.
    const size = entry.kind === 'file' ? entry.getFile().then((file) => file.size) : bytesIn(entry);
    bytes += await size.catch(() => 0);
  }
  return bytes;
}

/** The models in this origin's download cache. */
export async function listCachedModels(): Promise<CachedModel[]> {
  const models: CachedModel[] = [];
  const layout = await directory([LAYOUT]).catch(() => undefined);
  for await (const entry of layout?.values() ?? []) {
    try {
      const { url } = JSON.parse(await (await read(entry as Directory, 'model.json')).text());
      models.push({ url, bytes: await bytesIn(entry as Directory) });
    } catch {
      // Not yet a model, or no longer one.
    }
  }
  return models.sort((a, b) => a.url.localeCompare(b.url));
}

/** The bytes that the download cache takes. */
export async function cacheSize(): Promise<number> {
  return directory([]).then(bytesIn, () => 0);
}

/** Removes every model from the download cache. */
export async function clearCache(): Promise<void> {
  await remove([], LAYOUT);
}

/** Removes a model from the download cache, and tells whether it was there. */
export async function deleteCachedModel(source: ModelSource): Promise<boolean> {
  const location = locate(source, 'deleteCachedModel');
  return 'url' in location && removeModel(location.url);
}
