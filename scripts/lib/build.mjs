// Builds dist/: the wasm, the ES modules and their types.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildKernels, KERNELS } from './kernels.mjs';
import { nodeModules, rust, WASM_TARGET, wasmBindgen, wasmOpt } from './setup.mjs';
import { cargoTarget, root, run } from './shell.mjs';
import { PARTS, split } from './split.mjs';

const ENTRIES = {
  index: 'js/index.ts',
  llm: 'js/llm/index.ts',
  optim: 'js/optim/index.ts',
  onnx: 'js/onnx/index.ts',
  openai: 'js/openai/index.ts',
  speech: 'js/speech/index.ts',
  worker: 'js/llm/worker.ts',
  cpu: 'js/cpu/worker.ts',
};
// Bundled, so that a page with no bundler and no import map can load the package.
const BUNDLED = ['@huggingface/tokenizers', '@huggingface/jinja', 'hash-wasm'];
/** Their packages have no file with their licence. */
const MICROSOFT_NOTICE =
  'onnxruntime-common, llguidance\n\nCopyright (c) Microsoft Corporation. Licensed under the MIT License.\n';
const BOUND_WASM = 'js/wasm/weft_bg.wasm';
const PART_FILES = Object.keys(PARTS).map((name) => `js/wasm/${name}`);
/** Merging and inlining make the file smaller, but leave less for gzip to find. */
const SHRINK = '-Oz --skip-pass=merge-similar-functions --one-caller-inline-max-function-size=100 --low-memory-unused';
const GRAMMAR = 'grammar.wasm';
const EMPTY_MODULE = '\0asm\x01\0\0\0';
const dist = join(root, 'dist');

async function buildGrammar() {
  await run(`cargo build --package weftml-grammar --target ${WASM_TARGET} --profile grammar`);
  copyFileSync(join(cargoTarget, WASM_TARGET, 'grammar/weftml_grammar.wasm'), join(root, 'js/wasm', GRAMMAR));
}

/** @param {boolean} dev */
async function buildWasm(dev) {
  await rust();
  const profile = dev ? 'debug' : 'web';
  const compile = `cargo rustc --package weftml --lib --crate-type cdylib --target ${WASM_TARGET}${dev ? '' : ' --profile web'}`;
  await Promise.all([wasmBindgen(), dev || wasmOpt(), run(compile), buildKernels().then(buildGrammar)]);
  const wasm = join(cargoTarget, WASM_TARGET, profile, 'weftml.wasm');
  await run(`wasm-bindgen "${wasm}" --target web --omit-default-module-path --out-dir js/wasm --out-name weft`);
  for (const part of PART_FILES) writeFileSync(join(root, part), EMPTY_MODULE);
  if (dev) return;
  // Functions of like names are alike, and compress better side by side. They go by those names until they are split.
  await run(
    `wasm-opt ${SHRINK} --reorder-functions-by-name --debuginfo --strip-producers ${BOUND_WASM} -o ${BOUND_WASM}`,
  );
  await split(BOUND_WASM);
  await Promise.all([BOUND_WASM, ...PART_FILES].map((part) => run(`wasm-opt ${SHRINK} ${part} -o ${part}`)));
}

/** Replaces what the bindings must have exactly once. @param {string} code @param {RegExp} old @param {string} text */
function replaceOnly(code, old, text) {
  if (code.match(old)?.length !== 1) throw new Error(`The generated bindings no longer have exactly one ${old}.`);
  return code.replace(old, text);
}

/** Changes the things for which wgpu has no hook. @param {string} bindings */
function adaptWgpu(bindings) {
  // js/request-device.ts says why.
  const rerouted = replaceOnly(bindings, /(\w+)\.requestDevice\(/g, 'requestDevice($1, ');
  // wgpu panics in a host that is neither a window nor a web worker, although it needs only `navigator.gpu`.
  const hosted = replaceOnly(rerouted, /(\w+)\.Window;/g, '$1.navigator;');
  // In Node's `webgpu` package, a set of features has no `values`.
  const iterated = replaceOnly(hosted, /(\w+)\.values\(\);/g, '$1[Symbol.iterator]();');
  return `import { requestDevice } from '../request-device.ts';\n${iterated}`;
}

/** @returns {import('rolldown').Plugin} */
export function reroutingPlugin() {
  let hasRun = false;
  /** @param {string} bindings */
  const handler = (bindings) => {
    hasRun = true;
    return adaptWgpu(bindings);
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
  for (const name of [...Object.keys({ ...PARTS, ...KERNELS }), GRAMMAR])
    copyFileSync(join(root, 'js/wasm', name), join(dist, name));
  const notices = BUNDLED.map(
    (name) => `${name}\n\n${readFileSync(join(root, 'node_modules', name, 'LICENSE'), 'utf8')}`,
  );
  writeFileSync(join(dist, 'THIRD-PARTY-LICENSES.txt'), [...notices, MICROSOFT_NOTICE].join('\n\n'));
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
