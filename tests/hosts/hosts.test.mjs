// The built package in Node, Deno and Bun.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { promisify } from 'node:util';
import { download, root, serve } from '../browser/harness.mjs';
import { assertClose, everyFourth, fixture, sendBytes } from '../llm/support/browser.mjs';
import { modelFiles, PROMPT as prompt, tinyModel } from '../llm/support/models.mjs';
import { SMOLLM2 } from '../llm/support/tokenizers.mjs';

const installed = (name) => join(root, 'tests/hosts/node_modules/.bin', name);
const HOSTS = {
  Node: [process.execPath],
  Deno: [installed('deno'), 'run', '--allow-all', '--no-lock'],
  Bun: [installed('bun'), '--no-install'],
};
const TIME_LIMIT_MS = 300_000;
/** As in Chromium's tests of architectures. */
const LOGIT_BOUND = 0.01;
/** Dawn refuses the software driver of Debian 12's Mesa, so where Debian's Chromium has one, Node gets that. */
const SWIFTSHADER = ['/usr/lib/chromium/vk_swiftshader_icd.json'].find(existsSync);
const SQUARE = [2, 3, 6, 11];

const scratch = mkdtempSync(join(tmpdir(), 'weft-hosts-'));
const folder = join(scratch, 'my mödel #1');
const [files, expected] = [modelFiles(tinyModel('llama')), fixture('tiny').llama];
const assertLogits = (logits, reference = expected.transformers) =>
  assertClose(everyFourth(logits), reference, LOGIT_BOUND);

before(() => {
  mkdirSync(folder);
  for (const [name, data] of Object.entries(files)) writeFileSync(join(folder, name), data);
});
after(() => rmSync(scratch, { recursive: true }));

async function run(host, job, argument = {}, variables = {}) {
  const [program, ...flags] = HOSTS[host];
  const words = [...flags, join(root, 'tests/hosts/program.mjs'), job, JSON.stringify(argument)];
  const env = { XDG_RUNTIME_DIR: scratch, ...process.env, XDG_CACHE_HOME: join(scratch, host), ...variables };
  return JSON.parse((await promisify(execFile)(program, words, { cwd: folder, env, timeout: TIME_LIMIT_MS })).stdout);
}

for (const host of Object.keys(HOSTS)) {
  test(`${host} runs tensors, and models from paths and file: URLs, on threads that let it exit`, async () => {
    const found = await run(host, 'cpu', { folder, prompt });
    assert.deepEqual([found.square.values, found.threads, found.architecture], [SQUARE, 2, 'llama']);
    for (const logits of found.checkpoint) assertLogits(logits);
    assertLogits(found.gguf, expected.llamaCpp);
    assert.match(found.missing, /^bad-file: .*owner.name does not exist.*\{ repo/);
  });

  test(`${host} downloads from the Hub in two processes at once, and then loads offline`, async (context) => {
    const hub = await serve({
      '/owner/name/resolve/main/*': (request, response, name) => sendBytes(request, response, files[name]),
    });
    context.after(hub.close);
    const load = () => run(host, 'hub', { server: hub.url, prompt });
    for (const { logits } of await Promise.all([load(), load()])) assertLogits(logits);
    hub.close();
    const { logits, cachedBytes } = await load();
    assertLogits(logits);
    assert.ok(cachedBytes > files['model.safetensors'].byteLength);
    assert.equal(await run(host, 'clear'), 0);
  });
}

for (const host of ['Node', 'Deno']) {
  test(`${host} runs on WebGPU`, async () => {
    // Mesa would spend most of the time optimising shaders that run once.
    const variables = host === 'Node' ? { VK_ICD_FILENAMES: SWIFTSHADER } : { GALLIVM_PERF: 'nopt' };
    const { square, logits } = await run(host, 'gpu', { folder, prompt }, variables);
    assert.deepEqual(square, { backend: 'webgpu', values: SQUARE });
    assertLogits(logits);
  });
}

test("with backend: 'auto', SmolLM2 answers in Node", async () => {
  const names = ['config', 'generation_config', 'tokenizer', 'tokenizer_config'].map((name) => `${name}.json`);
  const real = await download(SMOLLM2, [...names, 'model.safetensors']);
  const messages = [{ role: 'user', content: 'What is the capital of France?' }];
  const { backend, text } = await run('Node', 'chat', { folder: real, messages });
  assert.equal(backend, 'cpu');
  assert.match(text, /Paris/);
});
