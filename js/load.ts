import { WeftError } from './errors.js';
import init, { setErrorFactory } from './wasm/weft.js';

let loading: Promise<void> | undefined;

async function instantiate(url: string | URL): Promise<void> {
  const remedy = 'serve weft.wasm from the package beside its scripts, or pass wasmUrl';
  let bytes: ArrayBuffer;
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`status ${response.status}`);
    // Not streamed: that needs a MIME type which many static servers do not send.
    bytes = await response.arrayBuffer();
  } catch (cause) {
    throw new WeftError('network', `could not fetch ${url} (${cause}); ${remedy}`, { cause });
  }
  try {
    await init({ module_or_path: bytes });
  } catch (cause) {
    if (WebAssembly.validate(bytes) && cause instanceof WebAssembly.CompileError) {
      const message = `WebAssembly is blocked (${cause}); add 'wasm-unsafe-eval' to the page's script-src`;
      throw new WeftError('unsupported', message, { cause });
    }
    throw new WeftError('bad-file', `${url} is not this release's wasm module (${cause}); ${remedy}`, { cause });
  }
  setErrorFactory((code: string, message: string) => new WeftError(code, message));
}

/** Loads the wasm module once for the page. A failed load may be tried again. */
export function loadWasm(url?: string | URL): Promise<void> {
  loading ??= instantiate(url ?? new URL('./weft.wasm', import.meta.url)).catch((error: unknown) => {
    loading = undefined;
    throw error;
  });
  return loading;
}
