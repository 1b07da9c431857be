// npm test [-- [full] [native] [wasm] [js]]: sets up, builds, and runs every suite or the named ones.
// `full` adds the long sweeps, which tests choose by the variable WEFT_FULL.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from './lib/build.mjs';
import { bundleMachine } from './lib/kernels.mjs';
import { writeOnnxCases } from './lib/onnx-cases.mjs';
import { nodeModules, otherHosts, rust, testDevices, wasmBindgen, wasmPack } from './lib/setup.mjs';
import { main, root, run, which } from './lib/shell.mjs';

/** The last two are for the full suite. */
const ONNX_CASES = ['node_tests', 'fused_ops', 'graphs', 'small_models', 'voices', 'exports'];

/** @type {Record<string, () => Promise<void>>} */
const SUITES = {
  async native() {
    // Mesa spends most of these tests optimising shaders that run once.
    process.env.GALLIVM_PERF = 'nopt';
    // One thread, so that each test finds the shaders of the last in Mesa's cache.
    await run('cargo test --package weftml -- --test-threads=1', { env: { LP_NATIVE_VECTOR_WIDTH: '256' } });
    if (!process.env.WEFT_FULL) return;
    // Mesa's software driver has subgroups of 4, 8 or 16 lanes at these vector widths. Its cache must not mix them.
    for (const width of ['128', '512']) {
      const env = { LP_NATIVE_VECTOR_WIDTH: width, MESA_SHADER_CACHE_DISABLE: 'true' };
      await run('cargo test --package weftml --test ops the_table_with_all_features', { env });
    }
  },
  async wasm() {
    await bundleMachine();
    const driver = `--chromedriver "${which('chromedriver')}"`;
    await run(`wasm-pack test --headless --chrome ${driver} --mode no-install --test ops`, {
      env: { WASM_BINDGEN_TEST_TIMEOUT: '3600' },
    });
  },
  async js() {
    // Here, since test files run side by side and would write the same ones.
    for (const set of ONNX_CASES.slice(0, process.env.WEFT_FULL ? undefined : -2)) await writeOnnxCases(set);
    const names = readdirSync(join(root, 'tests'), { recursive: true, encoding: 'utf8' });
    const isOurs = (/** @type {string} */ name) => name.endsWith('.test.mjs') && !name.includes('node_modules');
    const files = names.filter(isOurs).map((name) => join('tests', name));
    await run(`node --test --test-reporter=spec --test-concurrency=2 ${files.sort().join(' ')}`);
  },
};

/** @param {string} name */
async function runSuite(name) {
  const start = performance.now();
  await SUITES[name]();
  console.log(`The ${name} suite passed in ${Math.round((performance.now() - start) / 1000)} s.`);
}

await main(async () => {
  const named = process.argv.slice(2).filter((word) => word !== 'full');
  if (process.argv.includes('full')) process.env.WEFT_FULL = '1';
  const chosen = named.length > 0 ? named : Object.keys(SUITES);
  const unknown = chosen.find((name) => !Object.hasOwn(SUITES, name));
  if (unknown) throw new Error(`There is no suite "${unknown}". Choose from: full, ${Object.keys(SUITES).join(', ')}.`);
  await Promise.all([
    nodeModules(),
    testDevices(),
    otherHosts(),
    rust().then(() => Promise.all([wasmBindgen(), wasmPack()])),
  ]);
  /** @param {string} name */
  const ifChosen = async (name) => chosen.includes(name) && (await runSuite(name));
  const inChrome = async () => {
    if (chosen.some((name) => name !== 'native')) await build();
    await ifChosen('wasm');
    await ifChosen('js');
  };
  // Each suite spends most of its time compiling shaders on one core, so the two devices run side by side.
  for (const lane of await Promise.allSettled([ifChosen('native'), inChrome()])) {
    if (lane.status === 'rejected') throw lane.reason;
  }
});
