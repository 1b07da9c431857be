// Builds the CPU's kernels as wasm modules of their own, into js/wasm/.
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { WASM_TARGET } from './setup.mjs';
import { cargoTarget, root, run } from './shell.mjs';

/** Each module with its features. Safari has no relaxed SIMD. */
export const KERNELS = { 'cpu.wasm': '+simd128', 'cpu-relaxed.wasm': '+simd128,+relaxed-simd' };

/** The kernels use no atomics, so stable Rust's `core` serves a shared memory. js/cpu/layout.ts has the rest of it. */
const LINK = [
  '--import-memory',
  '--shared-memory',
  '--no-check-features',
  '--initial-memory=262144',
  '--max-memory=4294967296',
  '--export=__stack_pointer',
  '--strip-all',
  // Each thread is given a stack.
  '-zstack-size=16',
];

/** LLVM would reorder inner loops as if registers had no end, and engines keep its order: a product is then half as fast. */
const SOURCE_ORDER = '-C llvm-args=-pre-RA-sched=source';

/** Bundles the threads of a CPU runtime, with their kernels, for the page of the Rust tests. */
export async function bundleMachine() {
  const [{ build }, dir] = [await import('rolldown'), join(root, 'js/wasm/machine')];
  await build({
    cwd: root,
    input: { open: 'js/cpu/open.ts', cpu: 'js/cpu/worker.ts' },
    output: { dir, cleanDir: true },
  });
  for (const name of Object.keys(KERNELS)) copyFileSync(join(root, 'js/wasm', name), join(dir, name));
}

export async function buildKernels() {
  mkdirSync(join(root, 'js/wasm'), { recursive: true });
  for (const [name, features] of Object.entries(KERNELS)) {
    const target = join(cargoTarget, name.replace('.wasm', ''));
    const crate = '--package weftml-simd --features module --crate-type cdylib';
    const link = LINK.map((flag) => `-C link-arg=${flag}`).join(' ');
    await run(`cargo rustc ${crate} --profile kernels --target ${WASM_TARGET} --target-dir "${target}" -- ${link}`, {
      env: { RUSTFLAGS: `-C target-feature=${features} ${SOURCE_ORDER}` },
    });
    copyFileSync(join(target, WASM_TARGET, 'kernels/weftml_simd.wasm'), join(root, 'js/wasm', name));
  }
}
