// Installs what a fresh clone lacks, skips what is there, and says what to run where it cannot.
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findChromium } from './chromium.mjs';
import { findFirefox } from './firefox.mjs';
import { output, prependPath, root, run, tools, which } from './shell.mjs';

export const WASM_TARGET = 'wasm32-unknown-unknown';
const CONDA_RUST = '1.96.0';
/** The oldest that has been tried on wasm-bindgen's output. Debian 13 has it. */
const MIN_BINARYEN = 120;

/** @param {string} what @param {string} command */
function missing(what, command) {
  return new Error(`Could not install ${what}. Run this, then try again:\n\n    ${command}\n`);
}

/** Runs a command quietly and says whether it worked. @param {string} command @param {Record<string, string>} [env] */
async function attempt(command, env) {
  try {
    await run(command, { quiet: true, env });
    return true;
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    return false;
  }
}

let condaQueue = Promise.resolve(true);

/** Takes ready-made binaries from conda-forge, if micromamba is there. @param {string} name @param {string} packages */
function condaInstall(name, packages) {
  if (!which('micromamba')) return Promise.resolve(false);
  // One at a time: they share a package cache.
  condaQueue = condaQueue.then(() =>
    attempt(`micromamba create -qy -p "${join(tools, name)}" -c conda-forge ${packages}`),
  );
  return condaQueue;
}

/** Builds a tool unoptimised, which is several times quicker. @param {string} what */
function cargoInstall(what) {
  const env = { CARGO_PROFILE_DEV_DEBUG: 'false', CARGO_INCREMENTAL: '0' };
  return attempt(`cargo install ${what} --debug --force --root "${join(tools, 'cargo')}"`, env);
}

/** The packages of package-lock.json. */
export async function nodeModules() {
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  if (
    Object.keys({ ...dependencies, ...devDependencies }).every((name) => existsSync(join(root, 'node_modules', name)))
  )
    return;
  await run('npm ci --include=dev --ignore-scripts --no-audit --no-fund', { quiet: true });
}

/** Rust with its wasm target. */
export async function rust() {
  const hasTarget = () => existsSync(output(`rustc --print target-libdir --target ${WASM_TARGET}`));
  if (hasTarget()) return;
  const conda = join(tools, 'rust', 'bin');
  if (!existsSync(conda)) {
    if (which('rustup') && (await attempt(`rustup target add ${WASM_TARGET}`))) return;
    await condaInstall('rust', `rust=${CONDA_RUST} rust-std-${WASM_TARGET}=${CONDA_RUST}`);
  }
  prependPath(conda);
  if (hasTarget()) return;
  throw missing("Rust's wasm target (Rust itself comes from https://rustup.rs)", `rustup target add ${WASM_TARGET}`);
}

/** The wasm-bindgen CLI, which must have exactly the library's version. */
export async function wasmBindgen() {
  const version = /name = "wasm-bindgen"\s+version = "(.+)"/.exec(readFileSync(join(root, 'Cargo.lock'), 'utf8'))?.[1];
  if (output('wasm-bindgen --version').split(' ')[1] === version) return;
  const what = `wasm-bindgen-cli --version ${version}`;
  if (await cargoInstall(`${what} --bin wasm-bindgen --bin wasm-bindgen-test-runner`)) return;
  throw missing('the wasm-bindgen CLI', `cargo install ${what}`);
}

/** Binaryen's optimiser. */
export async function wasmOpt() {
  if (Number(/version (\d+)/.exec(output('wasm-opt --version'))?.[1]) >= MIN_BINARYEN) return;
  if (await condaInstall('binaryen', `"binaryen>=${MIN_BINARYEN}"`)) return;
  const manager = process.platform === 'darwin' ? 'brew' : 'sudo apt-get';
  throw missing(`wasm-opt ${MIN_BINARYEN} or later`, `${manager} install binaryen`);
}

export async function wasmPack() {
  if (which('wasm-pack') || (await condaInstall('wasm-pack', 'wasm-pack')) || (await cargoInstall('wasm-pack'))) return;
  throw missing('wasm-pack', 'cargo install wasm-pack');
}

/** The benchmark's native peer. The machine's own build comes first, as conda-forge's has no AVX. */
export async function llamaCpp() {
  if (!which('llama-bench')) prependPath(join(tools, 'llama.cpp', 'bin'));
  if (which('llama-bench') || (await condaInstall('llama.cpp', '"llama.cpp=*=cpu*"'))) return;
  throw missing("llama.cpp's llama-bench", 'brew install llama.cpp');
}

/** Deno, Bun and Node's WebGPU, in which the tests run the package. */
export async function otherHosts() {
  const cwd = join(root, 'tests/hosts');
  if (!existsSync(join(cwd, 'node_modules'))) await run('npm ci --no-audit --no-fund', { cwd, quiet: true });
}

/** The linter of the Python scripts. */
export async function ruff() {
  if (which('ruff') || (await attempt(`python3 -m pip install -q --target "${join(tools, 'ruff')}" ruff`))) return;
  throw missing('ruff', 'pipx install ruff');
}

/** Python's libraries for GGUF and safetensors, which must open what Weft saves. Gives the folder to import them from. */
export async function formatReaders() {
  const folder = join(tools, 'format-readers');
  const install = `python3 -m pip install -q --target "${folder}" gguf safetensors`;
  if (existsSync(join(folder, 'safetensors')) || (await attempt(install))) return folder;
  throw missing("Python's gguf and safetensors", install);
}

/** ONNX's own tests, and the runtime that gives the expected results of real models. Gives the folder to import them from. */
export async function onnxReferences() {
  const folder = join(tools, 'onnx');
  const install = `python3 -m pip install -q --target "${folder}" onnx==1.24.0 onnxruntime==1.32.0`;
  const vad = `python3 -m pip install -q --no-deps --target "${folder}" silero-vad==6.3`;
  if (existsSync(join(folder, 'silero_vad')) || (await attempt(`${install} && ${vad}`))) return folder;
  throw missing("Python's onnx, onnxruntime and silero-vad", `${install} && ${vad}`);
}

/** The real chat templates that TRL keeps. Gives their folder. */
export async function chatTemplates() {
  const folder = join(tools, 'trl');
  const install = `python3 -m pip install -q --no-deps --target "${folder}" trl==1.20.0`;
  if (existsSync(join(folder, 'trl')) || (await attempt(install))) return join(folder, 'trl/chat_templates');
  throw missing("Python's trl", install);
}

/** Transformers.js alone: its dependencies are the onnxruntime that Weft stands in for. Gives its folder. */
export async function transformersJs() {
  const cwd = join(tools, 'transformers.js');
  if (!existsSync(join(cwd, 'package'))) {
    mkdirSync(cwd, { recursive: true });
    await run('npm pack @huggingface/transformers@4.3.2 && tar -xzf *.tgz', { cwd, quiet: true });
  }
  return join(cwd, 'package');
}

/** A Python whose PyTorch exports to ONNX, for the full suite and the benchmark. */
export async function exporter() {
  const python = join(tools, 'pytorch', 'bin', 'python');
  const packages = 'onnx==1.24.0 onnxruntime==1.32.0 onnxscript transformers';
  if (!existsSync(python)) await condaInstall('pytorch', 'python pip pytorch-cpu torchvision');
  if (await attempt(`"${python}" -m pip install -q ${packages}`)) return python;
  const folder = join(tools, 'pytorch');
  throw missing('PyTorch', `python3 -m venv "${folder}" && "${python}" -m pip install torch torchvision ${packages}`);
}

/** Chromium and its driver, Firefox, espeak-ng, and on Linux Mesa's software Vulkan for Firefox and the native tests. */
export async function testDevices() {
  const drivers = '/usr/share/vulkan/icd.d';
  const hasMesa = existsSync(drivers) && readdirSync(drivers).some((name) => name.startsWith('lvp_'));
  const packages = [
    ...(findChromium() ? [] : ['chromium']),
    ...(which('chromedriver') ? [] : ['chromium-driver']),
    ...(findFirefox() ? [] : ['firefox-esr']),
    ...(which('espeak-ng') ? [] : ['espeak-ng']),
    ...(hasMesa || process.platform !== 'linux' ? [] : ['mesa-vulkan-drivers', 'libvulkan1']),
  ].join(' ');
  if (!packages) return;
  if (process.platform === 'darwin')
    throw missing(
      'Chrome, its driver, Firefox and espeak-ng',
      'brew install google-chrome chromedriver firefox espeak-ng',
    );
  const install = `apt-get install -y --no-install-recommends ${packages} fonts-dejavu-core`;
  const canInstall = which('apt-get') && process.getuid?.() === 0;
  if (canInstall && (await attempt(`apt-get update -qq && ${install}`, { DEBIAN_FRONTEND: 'noninteractive' }))) return;
  throw missing(`${packages} (these are Debian's names)`, `sudo ${install}`);
}
