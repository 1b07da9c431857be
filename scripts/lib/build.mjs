// Builds dist/: the wasm, the ES modules and their types.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { nodeModules, rust, WASM_TARGET, wasmBindgen, wasmOpt } from './setup.mjs';
import { root, run } from './shell.mjs';

const ENTRIES = { index: 'js/index.ts', llm: 'js/llm/index.ts', worker: 'js/llm/worker.ts' };
// Bundled, so that a page with no bundler and no import map can load the package.
const BUNDLED = ['@huggingface/tokenizers', '@huggingface/jinja', 'hash-wasm'];
const BOUND_WASM = 'js/wasm/weft_bg.wasm';
const dist = join(root, 'dist');

/** @param {boolean} dev */
async function buildWasm(dev) {
  await rust();
  const profile = dev ? 'debug' : 'release';
  const compile = `cargo rustc --package weftml --lib --crate-type cdylib --target ${WASM_TARGET}${dev ? '' : ' --release'}`;
  await Promise.all([wasmBindgen(), dev || wasmOpt(), run(compile)]);
  const wasm = resolve(root, process.env.CARGO_TARGET_DIR ?? 'target', WASM_TARGET, profile, 'weftml.wasm');
  const strip = dev ? '' : ' --remove-name-section --remove-producers-section';
  await run(`wasm-bindgen "${wasm}" --target web --omit-default-module-path --out-dir js/wasm --out-name weft${strip}`);
  if (!dev) await run(`wasm-opt -Os ${BOUND_WASM} --output ${BOUND_WASM}`);
}

/** Sends wgpu's one `requestDevice` call through js/request-device.ts, which says why. @param {string} bindings */
function rerouteRequestDevice(bindings) {
  const rerouted = bindings.replace(/(\w+)\.requestDevice\(/, 'requestDevice($1, ');
  if (rerouted === bindings || rerouted.includes('.requestDevice(')) {
    throw new Error('The generated bindings no longer have exactly one call of requestDevice.');
  }
  return `import { requestDevice } from '../request-device.ts';\n${rerouted}`;
}

/** @returns {import('rolldown').Plugin} */
export function reroutingPlugin() {
  let hasRun = false;
  /** @param {string} bindings */
  const handler = (bindings) => {
    hasRun = true;
    return rerouteRequestDevice(bindings);
  };
  return {
    name: 'reroute-request-device',
    transform: { filter: { id: /wasm.weft\.js$/ }, handler },
    generateBundle() {
      if (!hasRun) throw new Error('The bundle lacks the generated bindings, so requestDevice was not rerouted.');
    },
  };
}

async function bundle() {
  const { build } = await import('rolldown');
  rmSync(dist, { recursive: true, force: true });
  mkdirSync(dist);
  await build({
    cwd: root,
    input: ENTRIES,
    platform: 'browser',
    plugins: [reroutingPlugin()],
    transform: { target: 'es2022' },
    // Flat, so that `new URL('./weft.wasm', import.meta.url)` holds in every chunk.
    output: { dir: dist, chunkFileNames: 'shared-[hash].js', minify: true, keepNames: true },
  });
  copyFileSync(join(root, BOUND_WASM), join(dist, 'weft.wasm'));
  const notices = BUNDLED.map(
    (name) => `${name}\n\n${readFileSync(join(root, 'node_modules', name, 'LICENSE'), 'utf8')}`,
  );
  writeFileSync(join(dist, 'THIRD-PARTY-LICENSES.txt'), notices.join('\n\n'));
}

/**
 * @param {object} [options]
 * @param {boolean} [options.dev] Leave the wasm unoptimised, which builds in seconds.
 * @param {boolean} [options.jsOnly] Keep the wasm of the last build.
 */
export async function build({ dev = false, jsOnly = false } = {}) {
  await Promise.all([nodeModules(), jsOnly || buildWasm(dev)]);
  await bundle();
  await run('tsc');
}
