// Opens a checked source as a folder of files, on a server or on the disk.
import { describe } from '../check.js';
import { type Failure, ModelCache } from './cache.js';
import { diskFiles } from './disk/model.js';
import { absentFile, badFile, type Files, type ModelFile } from './file.js';
import { Download } from './http.js';
import { localFiles } from './local.js';
import { RemoteFile } from './remote.js';
import { CONFIG_FILE, DEFAULT_WEIGHTS, encodePath, type Location, staysInside, WEIGHT_FILE } from './source.js';

export interface Access {
  cache: 'off' | 'read' | 'write';
  headers: Record<string, string>;
  /** Whether a tokenizer's files will do, with no weights beside them. */
  isTextOnly?: boolean;
}

export interface Folder extends Files {
  /** Tidies the cache after a failed load. */
  tidyUp(failure: Failure): Promise<void>;
}

export async function openFolder(location: Location, access: Access, signal: AbortSignal): Promise<Folder> {
  const isCached = 'url' in location && access.cache !== 'off' && location.url.startsWith('http');
  const cache = isCached ? await ModelCache.open(location.url, access.cache === 'write', signal) : undefined;
  const files =
    'url' in location
      ? remoteFiles(location.url, access.headers, cache, signal)
      : await ('path' in location
          ? diskFiles(location.path, signal, access.isTextOnly)
          : localFiles(location.files, signal, access.isTextOnly));
  return {
    ...files,
    async tidyUp(failure) {
      await cache?.tidyUp(failure).catch(() => {});
    },
    file(path) {
      if (path === files.entry || staysInside(path)) return files.file(path);
      throw badFile(`the model names the file ${describe(path)}, which is outside its folder`);
    },
  };
}

function remoteFiles(
  address: string,
  headers: Access['headers'],
  cache: ModelCache | undefined,
  signal: AbortSignal,
): Files {
  const source = new URL(address);
  const last = source.pathname.slice(source.pathname.lastIndexOf('/') + 1);
  const entry = WEIGHT_FILE.test(last) ? decodeName(last) : undefined;
  const wasLoaded = async (): Promise<boolean> => {
    const names = [CONFIG_FILE, ...(entry ? [entry] : DEFAULT_WEIGHTS)];
    const [config, ...weights] = await Promise.all(names.map((name) => cache?.isComplete(name)));
    return config === true && weights.includes(true);
  };
  const open = (url: URL, name: string): ModelFile =>
    new RemoteFile(name, new Download(url, headers, signal), { cache, signal, wasLoaded });
  if (/^(blob|data):/.test(address)) {
    return { entry: 'the URL', file: (path) => (path === 'the URL' ? open(source, '') : absentFile(path)) };
  }

  const directory = entry ? source.pathname.slice(0, -last.length) : source.pathname.replace(/\/*$/, '/');
  return {
    entry,
    itself: last && !entry ? open(source, '') : undefined,
    file(path) {
      const url = new URL(source);
      if (path !== entry) url.pathname = directory + encodePath(path);
      return open(url, path);
    },
  };
}

function decodeName(name: string): string {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}
