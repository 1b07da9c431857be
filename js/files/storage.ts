// The package's folder in the origin private file system, and the locks that tabs share on it.
import { WeftError } from '../errors.js';

const ROOT = 'weftml';
/** Writers share this lock. A deletion takes it alone, since a browser refuses to delete a file that is open. */
const WRITES_LOCK = `${ROOT}/writes`;

export type Directory = FileSystemDirectoryHandle;

export async function directory(path: string[], create = false): Promise<Directory> {
  let current = await navigator.storage.getDirectory();
  for (const name of [ROOT, ...path]) current = await current.getDirectoryHandle(name, { create });
  return current;
}

/** The names of the folders in a folder; none if it does not exist. */
export async function subfolders(path: string[]): Promise<string[]> {
  const names: string[] = [];
  try {
    for await (const entry of (await directory(path)).values()) if (entry.kind === 'directory') names.push(entry.name);
  } catch {
    // It was deleted, or there is no storage.
  }
  return names;
}

export async function read(parent: Directory, name: string): Promise<File> {
  return (await parent.getFileHandle(name)).getFile();
}

/** Call it inside {@link writing}. */
export async function write(parent: Directory, name: string, data: Blob | string): Promise<void> {
  const stream = await (await parent.getFileHandle(name, { create: true })).createWritable();
  try {
    await stream.write(data);
    await stream.close();
  } catch (error) {
    await stream.abort().catch(() => {});
    throw error;
  }
}

/** Holds deletions off while a few writes run. */
export async function writing(writes: () => Promise<void>): Promise<void> {
  await navigator.locks.request(WRITES_LOCK, { mode: 'shared' }, writes);
}

/** Deletes a folder once no write is running, and tells whether it was there. */
export async function remove(path: string[]): Promise<boolean> {
  try {
    const parent = await directory(path.slice(0, -1));
    await navigator.locks.request(WRITES_LOCK, () => parent.removeEntry(path[path.length - 1], { recursive: true }));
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
    const released = navigator.locks
      .request(name, options, (held) => (held ? new Promise<void>(hold) : resolve(undefined)))
      .catch(reject);
  }).catch(() => undefined);
}
