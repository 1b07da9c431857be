import { WeftError } from './errors.js';
import { builtin, node } from './host/node.js';
import init, { setErrorFactory } from './wasm/weft.js';

let loading: Promise<WebAssembly.Exports> | undefined;
const parts = new Map<string, Promise<unknown>>();

async function fetchBytes(url: string | URL): Promise<BufferSource> {
  if (node && !/^(https?|blob|data):/.test(String(url))) {
    const path = String(url).startsWith('file:') ? new URL(url) : url;
    return new Uint8Array(await builtin('node:fs/promises').readFile(path));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`status ${response.status}`);
  // Not streamed: that needs a MIME type which many static servers do not send.
  return response.arrayBuffer();
}

/** Fetches one of the package's wasm modules, and hands its bytes to `compile`. */
export async function loadModule<T>(
  url: string | URL,
  remedy: string,
  compile: (bytes: BufferSource) => Promise<T>,
): Promise<T> {
  const bytes = await fetchBytes(url).catch((cause) => {
    throw new WeftError('network', `could not fetch ${url} (${cause}); ${remedy}`, { cause });
  });
  try {
    return await compile(bytes);
  } catch (cause) {
    if (WebAssembly.validate(bytes) && cause instanceof WebAssembly.CompileError) {
      const message = `WebAssembly is blocked (${cause}); add 'wasm-unsafe-eval' to the page's script-src`;
      throw new WeftError('unsupported', message, { cause });
    }
    throw new WeftError('bad-file', `${url} is not this release's wasm module (${cause}); ${remedy}`, { cause });
  }
}

async function instantiate(url: string | URL): Promise<WebAssembly.Exports> {
  const remedy = 'serve weft.wasm from the package beside its scripts, or pass wasmUrl';
  const exports = await loadModule(url, remedy, (bytes) => init({ module_or_path: bytes }));
  setErrorFactory((code: string, message: string) => new WeftError(code, message));
  return { ...exports };
}

/** Loads the wasm module once for the page. A failed load may be tried again. */
export function loadWasm(url?: string | URL): Promise<WebAssembly.Exports> {
  loading ??= instantiate(url ?? new URL('./weft.wasm', import.meta.url)).catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}

/** Adds functions that the build took out of the wasm, once a runtime is open. A failed load may be tried again. */
export function loadPart(url: URL, opening: Promise<unknown>): Promise<unknown> {
  const link = async () => {
    const fetching = loadModule(url, "serve it beside the package's scripts", WebAssembly.compile);
    const [module] = await Promise.all([fetching, opening.catch(() => {})]);
    return WebAssembly.instantiate(module, { primary: await loadWasm() });
  };
  const linking = parts.get(url.href) ?? link();
  parts.set(url.href, linking);
  linking.catch(() => parts.delete(url.href));
  return linking;
}
