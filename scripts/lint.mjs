// npm run lint: formatting, linters and type checks for every language in the tree.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { build } from './lib/build.mjs';
import { nodeModules, ruff, rust, WASM_TARGET } from './lib/setup.mjs';
import { main, root, run } from './lib/shell.mjs';

await main(async () => {
  await Promise.all([nodeModules(), rust(), ruff()]);
  // The type checks need the generated bindings and the package's own types.
  if (!existsSync(join(root, 'dist/types'))) await build({ dev: true });
  await run('biome ci --error-on-warnings');
  for (const project of ['.', 'scripts', 'bench', 'www', 'examples']) await run(`tsc --project ${project}`);
  await run('ruff check');
  await run('ruff format --check');
  await run('cargo fmt --all --check');
  await run('cargo clippy --workspace --all-targets -- --deny warnings');
  await run(`cargo clippy --all-targets --target ${WASM_TARGET} -- --deny warnings`);
  await run(`cargo clippy --package weftml-simd --features module --target ${WASM_TARGET} -- --deny warnings`, {
    env: { CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS: '-C target-feature=+simd128,+relaxed-simd' },
  });
  await run(`cargo clippy --package weftml-grammar --target ${WASM_TARGET} -- --deny warnings`);
  await run('cargo doc --no-deps', { env: { RUSTDOCFLAGS: '--deny warnings' } });
});
