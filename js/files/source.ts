// Checks what a caller points at, and knows the ways to spell its address.
import { check, checkOptions, isPlainObject, mismatch, string } from '../check.js';
import { builtin, node } from '../host/node.js';

/** A checked source, in a form that can be sent to a worker. */
export type Location = { url: string } | { path: string } | { files: [path: string, blob: Blob][] };

const HUB = 'https://huggingface.co';
const HUB_ORIGINS = [HUB, 'https://hf.co'];
export const CONFIG_FILE = 'config.json';
/** What transformers looks for in a folder. */
export const DEFAULT_WEIGHTS = ['model.safetensors', 'model.safetensors.index.json'];
export const WEIGHT_FILE = /\.(gguf|safetensors|safetensors\.index\.json)$/i;
export const TOKENIZER_FILE = /(^|\/)(tokenizer\.json|vocab\.txt)$/;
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
export function staysInside(path: string): boolean {
  return !/[\\:]|\p{Cc}/u.test(path) && path.split('/').every((part) => !/^(\.|%2e){0,2}$/i.test(part));
}

export function encodePath(path: string): string {
  return path
    .replace(/\p{Surrogate}/gu, '\ufffd')
    .split('/')
    .map(encodeURIComponent)
    .join('/');
}

function hubUrl(source: unknown, what: string): string {
  const path = check<string>('a relative path', (value) => typeof value === 'string' && staysInside(value));
  const fileOrFolder = (value: unknown, what: string) =>
    path(typeof value === 'string' ? value.replace(/\/$/, '') : value, what);
  const {
    repo,
    file = '',
    revision = 'main',
  } = checkOptions(what, source, { repo: path, file: fileOrFolder, revision: path });
  const name = encodePath(string(repo, `${what}: repo`));
  return `${HUB}/${name}/resolve/${encodePath(revision).replaceAll('/', '%2F')}/${encodePath(file)}`;
}

/** The address to download from, given that of a web page, a config or any part of a split file. */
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
  if (HUB_ORIGINS.includes(url.origin)) {
    // The addresses of the Hub's pages, as people copy them.
    url.pathname = url.pathname
      .replace(/^(\/[^/]+\/[^/]+)\/(blob|tree|raw)\//, '$1/resolve/')
      .replace(/^(\/[^/]+\/[^/]+)\/?$/, '$1/resolve/main/');
    url.searchParams.delete('download');
  }
  url.pathname = url.pathname.replace(/\/(config|tokenizer)\.json$/, '/').replace(SPLIT_NAME, '-00001$2');
  return url.href;
}

/** The addresses that mean the same model as `address`. Whichever is given, the same one comes first. */
export function spellings(address: string): string[] {
  const { origin, pathname, search } = new URL(address);
  const name = pathname.slice(pathname.lastIndexOf('/') + 1);
  const folder = (DEFAULT_WEIGHTS.includes(name) ? pathname.slice(0, -name.length) : pathname).replace(/\/+$/, '');
  const paths = WEIGHT_FILE.test(folder)
    ? [pathname]
    : [`${folder}/`, folder, ...DEFAULT_WEIGHTS.map((name) => `${folder}/${name}`)];
  const origins = HUB_ORIGINS.includes(origin) ? HUB_ORIGINS : [origin];
  return origins.flatMap((origin) => paths.map((path) => origin + path + search));
}

/** Outside a browser, all text that is not plainly a URL is a path. */
function pathOf(text: string, what: string): string | undefined {
  if (!node || text === '' || /^((?!file:)[\w+.-]{2,}:\/\/|blob:|data:)/i.test(text)) return undefined;
  try {
    return /^file:/i.test(text) ? builtin('node:url').fileURLToPath(text) : builtin('node:path').resolve(text);
  } catch {
    throw mismatch(what, 'the URL of a file on this machine', text);
  }
}

/** Checks a source. */
export function locate(source: unknown, call: string): Location {
  const what = `${call}: source`;
  if (typeof source === 'string' || source instanceof URL) {
    const path = pathOf(String(source), what);
    return path === undefined ? { url: canonicalUrl(String(source), what) } : { path };
  }
  if (isPlainObject(source)) return { url: canonicalUrl(hubUrl(source, what), what) };
  const isList = Array.isArray(source) || (typeof FileList === 'function' && source instanceof FileList);
  const blobs: unknown[] = isList ? Array.from(source) : [source];
  if (blobs.length === 0 || !blobs.every((blob) => blob instanceof Blob)) {
    throw mismatch(what, `${node ? 'a path, ' : ''}a URL, { repo }, a Blob or a list of Files`, source);
  }
  return {
    files: blobs.map((blob) => [blob instanceof File ? blob.webkitRelativePath || blob.name : 'the Blob', blob]),
  };
}
