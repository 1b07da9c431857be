// Fits a CPU machine to its host: which kernels, how many threads and how much memory.
import { WeftError } from '../errors.js';
import { builtin, node } from '../host/node.js';
import { loadModule } from '../load.js';
import { PAGE_BYTES } from './layout.js';
import { Machine } from './machine.js';

/** Past this, memory is the limit, and the further cores of most machines are slow ones. */
const MOST_DEFAULT_THREADS = 8;
/** Short of 4 GiB, so that the end of every region has an address. */
const MOST_BYTES = 2 ** 32 - PAGE_BYTES;
/** The rest of a small device's memory is left to its system and its browser. */
const SHARE_OF_MEMORY = 0.75;

/** A module whose one function is `(a) => i32x4.relaxed_trunc_f32x4_s(a)`. */
const RELAXED_PROBE =
  '\0asm\x01\0\0\0\x01\x06\x01\x60\x01\x7b\x01\x7b\x03\x02\x01\0\x0a\x09\x01\x07\0\x20\0\xfd\x81\x02\x0b';

function hasRelaxedSimd(): boolean {
  return WebAssembly.validate(Uint8Array.from(RELAXED_PROBE, (character) => character.charCodeAt(0)));
}

const kernels = new Map<boolean, Promise<WebAssembly.Module>>();

/** Compiles the kernels once for the page. A failed load may be tried again. */
function loadKernels(isRelaxed: boolean): Promise<WebAssembly.Module> {
  const url = isRelaxed ? new URL('./cpu-relaxed.wasm', import.meta.url) : new URL('./cpu.wasm', import.meta.url);
  const loading =
    kernels.get(isRelaxed) ?? loadModule(url, "serve it beside the package's scripts", WebAssembly.compile);
  kernels.set(isRelaxed, loading);
  loading.catch(() => kernels.delete(isRelaxed));
  return loading;
}

function chooseThreads(wanted: number | undefined): number {
  if (node || globalThis.crossOriginIsolated) {
    const cores = node ? builtin('node:os').availableParallelism() : navigator.hardwareConcurrency || 1;
    return wanted ?? Math.min(cores, MOST_DEFAULT_THREADS);
  }
  if ((wanted ?? 1) === 1) return 1;
  const headers = '"Cross-Origin-Opener-Policy: same-origin" and "Cross-Origin-Embedder-Policy: require-corp"';
  throw new WeftError(
    'unsupported',
    `${wanted} threads need a cross-origin isolated page; serve it with ${headers}, or leave out threads`,
  );
}

function mostBytes(): number {
  const { deviceMemory = Infinity } = (globalThis.navigator ?? {}) as { deviceMemory?: number };
  const total = node ? builtin('node:os').totalmem() : deviceMemory * 2 ** 30;
  return Math.min(MOST_BYTES, SHARE_OF_MEMORY * Math.min(total, node?.constrainedMemory?.() || Infinity));
}

/** Gives the machine, and the optional features of WebAssembly that its kernels use. */
export async function openMachine(
  threads: number | undefined,
  optionalFeatures: boolean,
): Promise<{ machine: Machine; features: string[] }> {
  const [count, isRelaxed] = [chooseThreads(threads), optionalFeatures && hasRelaxedSimd()];
  const machine = await Machine.start(await loadKernels(isRelaxed), count, mostBytes());
  return { machine, features: isRelaxed ? ['relaxed-simd'] : [] };
}
