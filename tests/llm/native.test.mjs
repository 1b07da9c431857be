// The Rust API loads the same files as the browser, through std::fs, and runs them on wgpu or the CPU.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { promisify } from 'node:util';
import { download, root } from '../browser/harness.mjs';
import { assertClose, everyFourth, fixture, useModels } from './support/browser.mjs';
import { CONFIGS, modelFiles, otherLayouts, PROMPT, tinyModel } from './support/models.mjs';
import { SMOLLM2 } from './support/tokenizers.mjs';

const models = useModels();
const scratch = mkdtempSync(join(tmpdir(), 'weft-native-'));
const execute = promisify(execFile);
const llama3 = tinyModel('llama3');
let program;

before(async () => {
  const build = ['build', '--package', 'weftml', '--example', 'logits', '--message-format', 'json'];
  const { stdout } = await execute('cargo', build, { cwd: root, maxBuffer: 2 ** 26 });
  const messages = stdout.trim().split('\n');
  program = messages.map((line) => JSON.parse(line)).find(({ executable }) => executable).executable;
});
after(() => rmSync(scratch, { recursive: true }));

function saved(files) {
  const folder = mkdtempSync(join(scratch, 'model-'));
  for (const [name, data] of Object.entries(files)) if (data) writeFileSync(join(folder, name), data);
  return folder;
}

async function nativeLogits(path) {
  // Mesa would spend most of the time optimising shaders that run once.
  const env = { ...process.env, GALLIVM_PERF: 'nopt' };
  return JSON.parse((await execute(program, [path, ...PROMPT], { env })).stdout);
}

async function cpuLogits(path, prompt = PROMPT) {
  return JSON.parse((await execute(program, ['--cpu', path, ...prompt], { maxBuffer: 2 ** 26 })).stdout);
}

function browserLogits(url) {
  const body = async ({ url, prompt }) => {
    const model = await weft.loadModel(url, { runtime: rt, cache: false });
    return [...(await model.logits(prompt).finally(() => model.dispose()))];
  };
  return models.run(body, { url, prompt: PROMPT });
}

test("native logits are the browser's, from both formats", async () => {
  const files = modelFiles(llama3);
  const [folder, url] = [saved(files), models.host(files)];
  const { transformers, llamaCpp } = fixture('tiny').llama3;
  for (const [name, reference] of [
    ['', transformers],
    ['model.gguf', llamaCpp],
  ]) {
    const [native, browser] = await Promise.all([nativeLogits(join(folder, name)), browserLogits(url + name)]);
    // Two devices may round a key to neighbouring f16 values.
    assertClose(native, browser, 2e-3, `native logits of "${name}" and the browser's`);
    assertClose(everyFourth(native), reference, 0.01);
  }
});

test('a folder of shards, and one of a split GGUF, load natively', async () => {
  const files = otherLayouts(llama3);
  const parts = Object.fromEntries(Object.entries(files).filter(([name]) => name.startsWith('split')));
  assertClose(everyFourth(await nativeLogits(saved(files))), fixture('tiny').llama3.transformers, 0.01);
  assertClose(everyFourth(await nativeLogits(saved(parts))), fixture('tiny').llama3.llamaCpp, 0.01);
});

test('on the CPU, every architecture matches transformers and llama.cpp', async () => {
  for (const name of Object.keys(CONFIGS).filter((name) => name !== 'bert')) {
    const [folder, { transformers, llamaCpp = transformers }] = [
      saved(modelFiles(tinyModel(name))),
      fixture('tiny')[name],
    ];
    assertClose(everyFourth(await cpuLogits(folder)), transformers, 0.01, `the checkpoint of ${name}`);
    assertClose(everyFourth(await cpuLogits(join(folder, 'model.gguf'))), llamaCpp, 0.01, `the GGUF file of ${name}`);
  }
});

test('on the CPU, SmolLM2 gives the logits of transformers', async () => {
  await download(SMOLLM2, ['config.json', 'model.safetensors']);
  const { ids, tokens, logits } = fixture('smollm2');
  const all = await cpuLogits(join(root, '.cache/models', SMOLLM2), ids);
  assertClose(
    tokens.map((token) => all[token]),
    logits,
    0.15,
  );
});

test('a native load names what is wrong with a folder', async () => {
  const files = modelFiles(llama3);
  const index = JSON.stringify({ weight_map: { a: '../a.safetensors' } });
  for (const [folder, expected] of [
    [{}, /BadFile.*no GGUF file/],
    [{ 'a.gguf': files['model.gguf'], 'b.gguf': files['model.gguf'] }, /InvalidArgument.*2 GGUF models/],
    [{ 'a.gguf': files['model.gguf'].subarray(0, 500_000) }, /BadFile.*a.gguf: .*cut short/],
    [{ ...files, 'config.json': undefined }, /BadFile.*config.json/],
    [{ 'config.json': files['config.json'], 'model.safetensors.index.json': index }, /BadFile.*outside its folder/],
  ]) {
    await assert.rejects(nativeLogits(saved(folder)), { stderr: expected });
  }
});
