// The build's rewrite of wgpu's `requestDevice` call fails loudly when the bindings change under it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { build } from 'rolldown';
import { reroutingPlugin } from '../../scripts/lib/build.mjs';

function bundle(input, source) {
  const file = { name: 'file', resolveId: (id) => ({ id, external: id !== input }), load: () => source };
  return build({ input, plugins: [file, reroutingPlugin()], write: false });
}

const CALL = 'export const open = (adapter) => adapter.requestDevice({}) ?? globalThis.Window; features.values();';

test('one call is rerouted, and anything else stops the build', async () => {
  assert.match((await bundle('/wasm/weft.js', CALL)).output[0].code, /requestDevice\(adapter, /);
  await assert.rejects(bundle('/wasm/weft.js', 'export {};'), /exactly one .*requestDevice/);
  await assert.rejects(bundle('/wasm/weft.js', `${CALL} other.requestDevice();`), /exactly one .*requestDevice/);
  await assert.rejects(bundle('/wasm/renamed.js', CALL), /not rerouted/);
});
