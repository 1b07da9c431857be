// Turns what a caller points at into a folder of files.
import { check, checkOptions, describe, invalid, isPlainObject, mismatch, string } from '../check.js';
import { CacheSlot, hasModel, removeModel } from './cache.js';
import { BlobFile, badFile, Missing, type ModelFile } from './file.js';
import { Download } from './http.js';
import { RemoteFile } from './remote.js';

/** A repository on the Hugging Face Hub. */
export interface HubSource {
  /** Such as `HuggingFaceTB/SmolLM2-135M-Instruct`. */
  repo: string;
  /** A weight file or a folder inside it. The default is the checkpoint at its top. */
  file?: string;
  /** A branch, tag or commit. The default is `main`. */
  revision?: string;
}

/** Where a model is: the URL of a file or a checkpoint folder, a Hub repository, a `Blob`, or a list of `File`s. */
export type ModelSource = string | URL | HubSource | Blob | readonly File[] | FileList;

/** How far a load has come, in bytes of the weight files. */
export interface Progress {
  loaded: number;
  total: number;
}

/** How files are fetched. */
export interface DownloadOptions {
  /** Whether to keep downloads in the browser's storage, and to use what is there. The default is true. */
  cache?: boolean;
  /** Request headers, such as `Authorization`. They are sent only to the source's origin. */
  headers?: HeadersInit;
  /** Called as the weights arrive. */
  onProgress?: (progress: Progress) => void;
  /** Stops the load, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** A checked source, in a form that can be sent to a worker. */
export type Location = { url: string } | { files: [path: string, blob: Blob][] };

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

const HUB = 'https://huggingface.co';
const WEIGHT_FILE = /\.(gguf|safetensors|safetensors\.index\.json)$/i;
/** The part number and the part count in the name of a split GGUF file. */
export const SPLIT_NAME = /-(\d{5})(-of-(\d{5})\.gguf)$/i;

export function headers(value: unknown, what: string): Record<string, string> {
  try {
    return Object.fromEntries(new Headers(value as HeadersInit));
  } catch {
    throw mismatch(what, 'an object of valid HTTP headers', value);
  }
}

/** Whether a name from a file or a caller stays inside the folder that it is joined to. */
function staysInside(path: string): boolean {
  return !/[\\:]|\p{Cc}/u.test(path) && path.split('/').every((part) => !/^(\.|%2e){0,2}$/i.test(part));
}

function encodePath(path: string): string {
  return path
    .replace(/\p{Surrogate}/gu, '\ufffd')
    .split('/')
    .map(encodeURIComponent)
    .join('/');
}

function hubUrl(source: unknown, what: string): string {
  const path = check<string>('a relative path', (value) => typeof value === 'string' && staysInside(value));
  const { repo, file = '', revision = 'main' } = checkOptions(what, source, { repo: path, file: path, revision: path });
  const name = encodePath(string(repo, `${what}: repo`));
  return `${HUB}/${name}/resolve/${encodePath(revision).replaceAll('/', '%2F')}/${encodePath(file)}`;
}

/** One address for each model, so that its cache entry is found however the caller spells it. */
function canonicalUrl(text: string, what: string): string {
  let url: URL;
  try {
    url = new URL(text, globalThis.document?.baseURI ?? globalThis.location?.href);
  } catch {
    throw mismatch(what, 'a URL', text);
  }
  if (text === '' || !/^(https?|blob|data|[\w-]+-extension):$/.test(url.protocol)) {
    throw mismatch(what, 'an http, https or blob URL', text);
  }
  url.hash = '';
  if (url.origin === HUB || url.origin === 'https://hf.co') {
    // The addresses of the Hub's pages, as people copy them.
    url.pathname = url.pathname
      .replace(/^(\/[^/]+\/[^/]+)\/(blob|tree|raw)\//, '$1/resolve/')
      .replace(/^(\/[^/]+\/[^/]+)\/?$/, '$1/resolve/main/');
    url.searchParams.delete('download');
  }
  url.pathname = url.pathname.replace(/\/config\.json$/, '/').replace(SPLIT_NAME, '-00001$2');
  return url.href;
}

/** Checks a source. */
export function locate(source: unknown, call: string): Location {
  const what = `${call}: source`;
  if (typeof source === 'string' || source instanceof URL) return { url: canonicalUrl(String(source), what) };
  if (isPlainObject(source)) return { url: canonicalUrl(hubUrl(source, what), what) };
  const isList = Array.isArray(source) || (typeof FileList === 'function' && source instanceof FileList);
  const blobs: unknown[] = isList ? Array.from(source) : [source];
  if (blobs.length === 0 || !blobs.every((blob) => blob instanceof Blob)) {
    throw mismatch(what, 'a URL, { repo }, a Blob or a list of Files', source);
  }
  return {
    files: blobs.map((blob) => [blob instanceof File ? blob.webkitRelativePath || blob.name : 'the Blob', blob]),
  };
}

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

/** Removes a model from the download cache, and tells whether it was there. */
export async function deleteCachedModel(source: ModelSource): Promise<boolean> {
  const location = locate(source, 'deleteCachedModel');
  return 'url' in location && removeModel(location.url);
}
