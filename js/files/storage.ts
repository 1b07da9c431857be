// The package's folder in the host's storage, and the locks that tabs or processes share on it.
import { WeftError } from '../errors.js';
import { node } from '../host/node.js';
import { diskStore } from './disk/store.js';
import { type Directory, originStore } from './store.js';

const ROOT = 'weftml';
/** Writers share this lock. A deletion takes it alone, since a browser refuses to delete a file that is open. */
const WRITES_LOCK = `${ROOT}/writes`;
const store = node ? diskStore : originStore;

/** A page that is not secure has none. */
export function hasStorage(): boolean {
  return Boolean(node ?? globalThis.navigator?.storage);
}

/** Write to it only inside {@link writing}. */
export async function directory(path: string[], create = false): Promise<Directory> {
  let current = await store.top();
  for (const name of [ROOT, ...path]) current = await current.folder(name, create);
  return current;
}

/** The names of the folders in a folder; none if it was deleted, or there is no storage. */
export async function subfolders(path: string[]): Promise<string[]> {
  const entries = await directory(path)
    .then((folder) => folder.entries())
    .catch(() => []);
  return entries.filter(({ isFolder }) => isFolder).map(({ name }) => name);
}

/** Holds deletions off while a few writes run. */
export async function writing(writes: () => Promise<void>): Promise<void> {
  await store.withLock(WRITES_LOCK, { mode: 'shared' }, writes);
}

/** Deletes a folder once no write is running, and tells whether it was there. */
export async function remove(path: string[]): Promise<boolean> {
  try {
    const parent = await directory(path.slice(0, -1));
    await store.withLock(WRITES_LOCK, {}, () => parent.remove(path[path.length - 1]));
    return true;
  } catch (cause) {
    // A tab that runs the first release does not take the lock.
    if ((cause as Error).name !== 'NoModificationAllowedError') return false;
    throw new WeftError('invalid-argument', 'the cache is being written to; abort the load, then delete', { cause });
  }
}

export type Unlock = () => Promise<void>;

/** Takes the lock of a path. Gives `undefined` if `ifAvailable` finds it taken, or where there are no locks. */
export function lock(path: string[], options: LockOptions): Promise<Unlock | undefined> {
  return new Promise<Unlock | undefined>((resolve, reject) => {
    const hold = (release: () => void) =>
      resolve(async () => {
        release();
        await released;
      });
    const name = [ROOT, ...path].join('/');
    const released = store
      .withLock(name, options, (isHeld) => (isHeld ? new Promise<void>(hold) : resolve(undefined)))
      .catch(reject);
  }).catch(() => undefined);
}
