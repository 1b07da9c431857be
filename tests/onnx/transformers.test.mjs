// The real Transformers.js, bundled with the manual's alias.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before } from 'node:test';
import * as vite from 'vite';
import { transformersJs } from '../../scripts/lib/setup.mjs';
import {
  assertNear,
  backend,
  download,
  isolated,
  root,
  sendFile,
  slowBackendTest,
  useBrowser,
} from '../browser/harness.mjs';
import { fixture } from '../llm/support/browser.mjs';

const app = join(root, 'target/transformers-app');
const browser = useBrowser({
  routes: { '/app/*': isolated((request, response, name) => sendFile(request, response, join(app, 'dist', name))) },
});

before(async () => {
  await download('Xenova/all-MiniLM-L6-v2', [
    'config.json',
    'tokenizer.json',
    'tokenizer_config.json',
    'onnx/model.onnx',
  ]);
  rmSync(app, { recursive: true, force: true });
  mkdirSync(join(app, 'node_modules/@huggingface'), { recursive: true });
  symlinkSync(root, join(app, 'node_modules/weftml'));
  cpSync(await transformersJs(), join(app, 'node_modules/@huggingface/transformers'), { recursive: true });
  writeFileSync(
    join(app, 'index.html'),
    '<script type="module">import * as all from "@huggingface/transformers"; globalThis.transformers = all;</script>',
  );
  const [, config] = /```ts\n(\/\/ vite.config.*?)```/s.exec(readFileSync(join(root, 'docs/onnx.md'), 'utf8'));
  writeFileSync(join(app, 'vite.config.mjs'), config);
  await vite.build({ root: app, base: '/app/', logLevel: 'error' });
});

slowBackendTest(
  "Transformers.js gives sentence-transformers' embedding, and asks no other host for anything",
  async () => {
    const [[text, vector]] = Object.entries(fixture('minilm'));
    const page = await browser.open({ path: '/app/index.html' });
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    const found = await page.evaluate(
      async ([text, device]) => {
        const { env, pipeline } = globalThis.transformers;
        Object.assign(env, { allowLocalModels: true, allowRemoteModels: false, localModelPath: '/models/' });
        const embed = await pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', { device, dtype: 'fp32' });
        const { data } = await embed(text, { pooling: 'mean', normalize: true });
        await embed.dispose();
        return [...data];
      },
      [text, backend.runtime.backend ? 'wasm' : 'webgpu'],
    );
    assertNear(found, vector, 1e-4);
    assert.deepEqual(
      requests.filter((url) => !url.replace('blob:', '').startsWith(browser.server.url)),
      [],
    );
  },
);
