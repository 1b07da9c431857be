// npm test [-- native | wasm | js]: sets up, builds, and runs every suite or the named ones.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from './lib/build.mjs';
import { nodeModules, rust, testDevices, wasmBindgen, wasmPack } from './lib/setup.mjs';
import { main, root, run, which } from './lib/shell.mjs';

/** @type {Record<string, () => Promise<void>>} */
const SUITES = {
  async native() {
    await run('cargo test');
  },
  async wasm() {
    const driver = `--chromedriver "${which('chromedriver')}"`;
    await run(`wasm-pack test --headless --chrome ${driver} --mode no-install`, {
      env: { WASM_BINDGEN_TEST_TIMEOUT: '900' },
    });
  },
  async js() {
    await build();
    const names = readdirSync(join(root, 'tests'), { recursive: true, encoding: 'utf8' });
    const files = names.filter((name) => name.endsWith('.test.mjs')).map((name) => join('tests', name));
    await run(`node --test --test-reporter=spec --test-concurrency=2 ${files.sort().join(' ')}`);
  },
};

await main(async () => {
  const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);
  const unknown = chosen.find((name) => !Object.hasOwn(SUITES, name));
  if (unknown) throw new Error(`There is no suite "${unknown}". Choose from: ${Object.keys(SUITES).join(', ')}.`);
  await Promise.all([nodeModules(), testDevices(), rust().then(() => Promise.all([wasmBindgen(), wasmPack()]))]);
  for (const name of chosen) {
    const start = performance.now();
    await SUITES[name]();
    console.log(`The ${name} suite passed in ${Math.round((performance.now() - start) / 1000)} s.`);
  }
});
