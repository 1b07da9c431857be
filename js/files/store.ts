// What the download cache needs of a file system, and the browser's: the origin private one.
import type { Bytes } from './file.js';

export interface Entry {
  name: string;
  isFolder: boolean;
}

/** Every method rejects if what it names is not there. */
export interface Directory {
  folder(name: string, create: boolean): Promise<Directory>;
  entries(): Promise<Entry[]>;
  read(name: string): Promise<Bytes>;
  /** All of it or none. */
  write(name: string, data: Uint8Array[] | string): Promise<void>;
  /** A file, or a folder with all that it holds. */
  remove(name: string): Promise<void>;
}

export interface Store {
  /** The folder that holds the package's own. */
  top(): Promise<Directory>;
  /** Holds a lock, which every tab or process sees, while `use` runs. */
  withLock(name: string, options: LockOptions, use: (isHeld: boolean) => unknown): Promise<unknown>;
}

class OriginDirectory implements Directory {
  constructor(private readonly handle: FileSystemDirectoryHandle) {}

  async folder(name: string, create: boolean): Promise<Directory> {
    return new OriginDirectory(await this.handle.getDirectoryHandle(name, { create }));
  }

  async entries(): Promise<Entry[]> {
    const entries: Entry[] = [];
    for await (const { name, kind } of this.handle.values()) entries.push({ name, isFolder: kind === 'directory' });
    return entries;
  }

  async read(name: string): Promise<File> {
    return (await this.handle.getFileHandle(name)).getFile();
  }

  async write(name: string, data: Uint8Array[] | string): Promise<void> {
    const stream = await (await this.handle.getFileHandle(name, { create: true })).createWritable();
    try {
      await stream.write(typeof data === 'string' ? data : new Blob(data as BlobPart[]));
      await stream.close();
    } catch (error) {
      await stream.abort().catch(() => {});
      throw error;
    }
  }

  remove(name: string): Promise<void> {
    return this.handle.removeEntry(name, { recursive: true });
  }
}

export const originStore: Store = {
  top: async () => new OriginDirectory(await navigator.storage.getDirectory()),
  withLock: async (name, options, use) => navigator.locks.request(name, options, (lock) => use(lock !== null)),
};
