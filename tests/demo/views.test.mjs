// The demo's other views, and what all share.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { build as bundle } from 'rolldown';
import { onnxReferences } from '../../scripts/lib/setup.mjs';
import { cpuTest, download, importSource, longTest, root, slowBackendTest } from '../browser/harness.mjs';
import { MINILM } from '../llm/support/tokenizers.mjs';
import { spoken, whisper } from '../speech/support.mjs';
import { localHub, MARKUP, screenshot, upload, useDemo, waitForText } from './support.mjs';

const microphone = join(root, 'target/demo-test/microphone.wav');
const { browser, scratch, open } = useDemo('views', [`--use-file-for-fake-audio-capture=${microphone}`]);
const downloadResNet = () =>
  Promise.all([
    download('timm/resnet18.a1_in1k', ['model.safetensors']),
    download('microsoft/resnet-50', ['config.json']),
  ]);
/** For real models: the CPU is the quickest here. */
const longCpuTest = process.env.WEFT_FULL ? cpuTest : longTest;

longCpuTest('vision: of two pictures the later is classified, and again with no network', async (context) => {
  await downloadResNet();
  const page = await open(context, 'vision');
  const png = await page.evaluate(() => {
    const pen = Object.assign(document.createElement('canvas'), { width: 300, height: 300 }).getContext('2d');
    pen.fillStyle = 'white';
    pen.fillRect(0, 0, 300, 300);
    pen.translate(150, 150);
    Object.assign(pen, {
      fillStyle: 'black',
      lineWidth: 9,
      font: 'bold 26px sans-serif',
      textAlign: 'center',
      textBaseline: 'middle',
    });
    pen.stroke(new Path2D('M125 0a125 125 0 1 0 0 .1M-45 -30L0 0L65 -45'));
    for (let hour = 1; hour <= 12; hour++)
      pen.fillText(hour, 98 * Math.sin((hour * Math.PI) / 6), -98 * Math.cos((hour * Math.PI) / 6));
    return pen.canvas.toDataURL().split(',')[1];
  });
  for (const _ of ['online', 'offline']) {
    await page.reload();
    await page.locator('#vision-view:visible').waitFor();
    await page.setInputFiles('#picture-file', join(root, 'docs/demo.png'));
    await page.setInputFiles('#picture-file', upload('drawing.png', Buffer.from(png, 'base64')));
    await waitForText(page, '#vision-status', /\.png: /);
    assert.match(await page.textContent('#vision-status'), /^drawing/);
    assert.match(await page.textContent('#guesses > :first-child'), /clock/);
    await page.evaluate(() => localStorage.setItem('offline', 'yes'));
  }
  await screenshot(page, 'vision');
});

longTest("vision: the network's logits are PyTorch's", async () => {
  await downloadResNet();
  await bundle({ cwd: root, input: 'www/resnet.ts', external: 'weftml', output: { dir: scratch } });
  const { logits, ...size } = JSON.parse(readFileSync(join(root, 'tests/fixtures/resnet.json')));
  const body = async ({ rt, values }, { width, height }) => {
    const image = new ImageData(width, height);
    for (const index of image.data.keys()) {
      const [channel, x, y] = [index % 4, (index >> 2) % width, Math.floor(index / 4 / width)];
      image.data[index] = channel === 3 ? 255 : (x * x + 5 * y + 3 * channel * (x + y)) % 256;
    }
    const resnet = await (await import('/scratch/resnet.js')).loadResNet(rt, { cache: false });
    return values(resnet(rt.fromImage(image)));
  };
  const found = await browser.withRuntime(body, size, { init: localHub });
  const error = Math.max(...logits.map((logit, index) => Math.abs(found[index] - logit)));
  assert.ok(error < 1e-3, `the largest error is ${error}`);
});

longCpuTest('search: the sentence that answers comes first', async (context) => {
  await download(MINILM, ['config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json']);
  const page = await open(context, 'search');
  await page.fill('#corpus', `The train leaves at noon. Bake the bread for an hour.\n${MARKUP}`);
  await page.fill('#query', 'How long does it stay in the oven?');
  await page.keyboard.press('Enter');
  await waitForText(page, '#search-status', '3 sentences');
  assert.match(await page.textContent('#matches'), /^Bake the bread.*<img/);
  await screenshot(page, 'search');
});

longCpuTest('speech: a file and the microphone are transcribed', async (context) => {
  await whisper('tiny');
  const clip = spoken('English');
  // espeak-ng leaves the lengths of a piped file open, which Chromium's stand-in for a microphone refuses.
  for (const at of [4, 40]) clip.writeUInt32LE(clip.length - at - 4, at);
  mkdirSync(scratch, { recursive: true });
  writeFileSync(microphone, clip);
  const page = await open(context, 'speech');
  await page.setInputFiles('#sound-file', upload('a.wav', spoken('German')));
  await waitForText(page, '#speech-status', 'German');
  assert.match(await page.textContent('#transcript'), /^0:00 Guten Morgen/);
  await page.click('#record');
  await waitForText(page, '#speech-status', 'Recording');
  await page.waitForTimeout(6000);
  await page.click('#finish');
  await waitForText(page, '#speech-status', 'English');
  assert.match(await page.textContent('#transcript'), /window|light|morning/i);
  await screenshot(page, 'speech');
});

slowBackendTest('ONNX: a file shows its inputs, plan and time, and stays when a wrong one follows', async (context) => {
  const page = await open(context, 'onnx');
  await page.setInputFiles('#onnx-file', join(await onnxReferences(), 'silero_vad/data/silero_vad.onnx'));
  await waitForText(page, '#onnx-inputs', 'state: f32 [2, ');
  await page.setInputFiles('#onnx-file', upload('notes.onnx', 'Not a model'));
  await page.locator('#onnx-error:visible').waitFor();
  await page.locator('[name=shape]').first().fill('1, 576');
  await page.locator('[name=value]').last().fill('16000');
  await page.click('#onnx-run');
  await waitForText(page, '#onnx-time', /\d+ kernels: .* at first/);
  assert.match(await page.textContent('#onnx-outputs'), /^outputf32 \[1, 1\]stateN/);
  assert.match(await page.textContent('#onnx-plan'), /conv/i);
  await screenshot(page, 'onnx');
});

test('this device: work is timed through a wait that ends only every 100 ms', async () => {
  const { timePerCall } = await importSource('www/timing.ts');
  for (const each of [0.01, 3, 250]) {
    const found = await timePerCall(async (calls) => 100 * Math.floor((calls * each) / 100 + 1));
    assert.ok(found >= each && found <= 1.12 * each, `${found} for ${each}`);
  }
});

slowBackendTest('this device: the self-check passes and its report is copied', async (context) => {
  const page = await open(context, 'device', {
    permissions: ['clipboard-read', 'clipboard-write'],
    colorScheme: 'dark',
  });
  await page.click('#check');
  await waitForText(page, '#device-status', 'Done.');
  await page.click('#copy');
  await waitForText(page, '#device-status', 'Copied.');
  const report = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(report, /^Back end: .*Wide sort: passed\nf32 matmul: [\d.,]+ GFLOP\/s/s);
  assert.doesNotMatch(report, /FAILED/);
  await screenshot(page, 'device');
});

cpuTest('every view fits a phone, and is reached by keyboard', async (context) => {
  const page = await open(context, 'graph', { viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
  await waitForText(page, '#plan-summary', /kernel/);
  for (const view of ['graph', 'chat', 'search', 'speech', 'vision', 'onnx', 'device', 'manual']) {
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await page.locator(`#${view}-view:visible > *`).first().waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
    await screenshot(page, `phone-${view}`);
  }
  await page.click('#manual-view a:text-is("Speech")');
  await page.click('#manual-view a:text-is("Performance")');
  await page.waitForFunction(
    () => Math.abs(document.getElementById('manual--search-speech-and-pictures')?.getBoundingClientRect().top) < 2,
  );
});

test('with no WebGPU the page runs on the CPU and says so, unless WebGPU is asked for', async (context) => {
  const page = await open(context, '', { path: '/demo/', init: 'delete Navigator.prototype.gpu' });
  await waitForText(page, '#result-type', '[48, 48]');
  assert.equal(await page.textContent('#adapter'), 'CPU, 1 thread');
  await page.selectOption('#backend', 'webgpu');
  assert.match(await page.innerText('#failure:visible'), /navigator\.gpu is missing.*Choose the CPU/s);
});

test('a failed download of the wasm is named, and the GPU is not blamed', async (context) => {
  const init = () => {
    globalThis.fetch = async () => new Response('', { status: 503 });
  };
  const text = await (await open(context, 'graph', { init })).innerText('#failure');
  assert.match(text, /could not be downloaded.*weft.*\.wasm.*503/s);
  assert.doesNotMatch(text, /GPU/);
});
