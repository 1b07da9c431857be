// Opens a checked source as a folder of files, on a server or on the disk.
import { describe, invalid } from '../check.js';
import { CacheSlot, hasModel, removeModel } from './cache.js';
import { BlobFile, badFile, Missing, type ModelFile } from './file.js';
import { Download } from './http.js';
import { RemoteFile } from './remote.js';
import { encodePath, type Location, SPLIT_NAME, staysInside } from './source.js';

export interface Access {
  cache: 'off' | 'read' | 'write';
  headers: Record<string, string>;
}

export interface Folder {
  /** The weight file that the source names, if it names one. */
  readonly entry: string | undefined;
  /** The source taken as one file, where its URL leaves open whether it is a file or a folder. */
  readonly itself?: ModelFile;
  file(path: string): ModelFile;
  /**
   * Tidies the cache after a failed load. Nothing is kept of a model with a bad file, so that the next load starts
   * afresh, nor of a new one that did not get as far as its weights.
   */
  tidyUp(failure: { badFile: boolean; reachedWeights: boolean }): Promise<void>;
}

type Files = Omit<Folder, 'tidyUp'>;

const WEIGHT_FILE = /\.(gguf|safetensors|safetensors\.index\.json)$/i;
export async function openFolder(location: Location, access: Access, signal: AbortSignal): Promise<Folder> {
  const url = 'url' in location && access.cache === 'write' ? location.url : undefined;
  const wasCached = url !== undefined && (await hasModel(url));
  const folder =
    'url' in location ? remoteFolder(location.url, access, signal) : await localFolder(location.files, signal);
  return {
    ...folder,
    async tidyUp({ badFile, reachedWeights }) {
      if (url && (badFile || !(wasCached || reachedWeights))) await removeModel(url).catch(() => {});
    },
    file(path) {
      if (path === folder.entry || staysInside(path)) return folder.file(path);
      throw badFile(`the model names the file ${describe(path)}, which is outside its folder`);
    },
  };
}

function remoteFolder(address: string, access: Access, signal: AbortSignal): Files {
  const source = new URL(address);
  const cached = access.cache !== 'off' && source.protocol.startsWith('http');
  const open = (url: URL, name: string): ModelFile => {
    const cache = cached ? { slot: new CacheSlot(address, name), writable: access.cache === 'write' } : undefined;
    return new RemoteFile(new Download(url, access.headers, signal), cache, signal);
  };
  if (/^(blob|data):/.test(address)) {
    return { entry: 'the URL', file: (path) => (path === 'the URL' ? open(source, '') : absent(path)) };
  }

  const last = source.pathname.slice(source.pathname.lastIndexOf('/') + 1);
  const entry = WEIGHT_FILE.test(last) ? decodeName(last) : undefined;
  const directory = entry ? source.pathname.slice(0, -last.length) : source.pathname.replace(/\/?$/, '/');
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

function absent(path: string): ModelFile {
  const fail = (): never => {
    throw new Missing('bad-file', `${path} is not among the files given; pass every file of the model`);
  };
  return { label: path, head: async () => fail(), chunks: fail };
}

async function localFolder(files: [string, Blob][], signal: AbortSignal): Promise<Files> {
  const byPath = new Map<string, Blob>();
  for (const [path, blob] of files) {
    // Files picked one by one have no folders, and a sentence-transformers model has two named config.json.
    const isPooling = path === 'config.json' && (await blob.slice(0, 4096).text()).includes('"pooling_mode');
    byPath.set(isPooling ? '1_Pooling/config.json' : path, blob);
  }
  const paths = [...byPath.keys()].sort((a, b) => a.length - b.length);
  const main = paths.find((path) => /(^|\/)config\.json$/.test(path) && paths.some(isSafetensors)) ?? onlyModel(paths);
  const directory = main.slice(0, main.lastIndexOf('/') + 1);
  const name = main.slice(directory.length);
  const lone = paths.filter((path) => isSafetensors(path) && path.startsWith(directory));
  const checkpointEntry = lone.length === 1 && !/-of-\d+\./.test(lone[0]) ? lone[0].slice(directory.length) : undefined;
  return {
    entry: name === 'config.json' ? checkpointEntry : name,
    file(path) {
      const blob = byPath.get(directory + path);
      return blob ? new BlobFile(path, blob, signal) : absent(path);
    },
  };
}

function isSafetensors(path: string): boolean {
  return /\.safetensors$/i.test(path);
}

/** The file to start from, in a list that is not a checkpoint folder. */
function onlyModel(paths: string[]): string {
  const indexes = paths.filter((path) => path.endsWith('.safetensors.index.json'));
  const candidates =
    paths.length === 1 ? paths : indexes.length > 0 ? indexes : paths.filter((path) => WEIGHT_FILE.test(path));
  const models = [...new Set(candidates.map((path) => path.replace(SPLIT_NAME, '-00001$2')))];
  if (models.length === 0) throw badFile('none of the files given is a .gguf or .safetensors file');
  if (models.length > 1) throw invalid(`the files hold several models (${models.slice(0, 4).join(', ')}); pass one`);
  return models[0];
}
