// The download cache of Node, Deno and Bun: the browser's layout, in the user's cache folder.
import { builtin } from '../../host/node.js';
import type { Directory, Entry, Store } from '../store.js';
import { DiskBytes } from './bytes.js';
import { withDiskLock } from './locks.js';

function userCacheFolder(): string {
  const [{ isAbsolute, join }, { XDG_CACHE_HOME, LOCALAPPDATA }] = [builtin('node:path'), process.env];
  if (XDG_CACHE_HOME && isAbsolute(XDG_CACHE_HOME)) return XDG_CACHE_HOME;
  if (process.platform === 'win32' && LOCALAPPDATA) return LOCALAPPDATA;
  return join(builtin('node:os').homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
}

class DiskDirectory implements Directory {
  constructor(private readonly path: string) {}

  #pathOf(name: string): string {
    return builtin('node:path').join(this.path, name);
  }

  async folder(name: string, create: boolean): Promise<Directory> {
    const [{ access, mkdir }, path] = [builtin('node:fs/promises'), this.#pathOf(name)];
    await (create ? mkdir(path, { recursive: true }) : access(path));
    return new DiskDirectory(path);
  }

  async entries(): Promise<Entry[]> {
    const entries = await builtin('node:fs/promises').readdir(this.path, { withFileTypes: true });
    return entries.map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }));
  }

  read(name: string): Promise<DiskBytes> {
    return DiskBytes.open(this.#pathOf(name));
  }

  async write(name: string, data: Uint8Array[] | string): Promise<void> {
    const { rename, rm, writeFile } = builtin('node:fs/promises');
    // It begins as the name does, so that what a crash leaves of a part is removed with the parts.
    const unfinished = this.#pathOf(`${name}.${crypto.randomUUID()}`);
    try {
      await writeFile(unfinished, typeof data === 'string' ? data : builtin('node:buffer').Buffer.concat(data));
      await rename(unfinished, this.#pathOf(name));
    } catch (error) {
      await rm(unfinished, { force: true });
      throw error;
    }
  }

  remove(name: string): Promise<void> {
    return builtin('node:fs/promises').rm(this.#pathOf(name), { recursive: true });
  }
}

export const diskStore: Store = {
  top: async () => new DiskDirectory(userCacheFolder()),
  withLock: (name, options, use) =>
    withDiskLock(builtin('node:path').join(userCacheFolder(), 'weftml', 'locks'), name, options, use),
};
