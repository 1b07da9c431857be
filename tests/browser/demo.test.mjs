// Drives each view of the built demo. Screenshots land in target/screenshots.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import { build as bundle } from 'rolldown';
import { build } from 'vite';
import { writeSyntheticModel } from '../../bench/synthetic.mjs';
import { download, longTest, root, useBrowser } from './harness.mjs';

const scratch = join(root, 'target/demo-test');
const model = join(scratch, 'tiny.gguf');
const browser = useBrowser({ routes: { '/demo/*': join(scratch, 'www'), '/scratch/*': scratch } });

before(async () => {
  writeSyntheticModel('tiny-q4_0', model);
  await Promise.all([
    build({ root: join(root, 'www'), logLevel: 'error', build: { outDir: join(scratch, 'www') } }),
    bundle({ cwd: root, input: 'www/resnet.ts', external: 'weftml', output: { dir: scratch } }),
    download('timm/resnet18.a1_in1k', ['model.safetensors']),
    download('microsoft/resnet-50', ['config.json']),
  ]);
});

/** Sends the page's requests for the hub to the downloaded copies. */
function localHub() {
  const { fetch } = globalThis;
  globalThis.fetch = (url, options) =>
    fetch(String(url).replace(/^https:\/\/huggingface\.co(.*)\/resolve\/main/, '/models$1'), options);
}

async function open(context, view, options) {
  const page = await browser.open({
    path: `/demo/#${view}`,
    init: localHub,
    viewport: { width: 1200, height: 760 },
    ...options,
  });
  page.setDefaultTimeout(240_000);
  const uncaught = [];
  page.on('pageerror', (error) => uncaught.push(error));
  context.after(async () => {
    await page.close();
    assert.deepEqual(uncaught, []);
  });
  return page;
}

const screenshot = (page, name) =>
  page.screenshot({ path: join(root, 'target/screenshots', `${name}.png`), fullPage: true });

/** Waits for an element's text, and fails at once if the page shows an error instead. */
async function waitForText(page, selector, pattern) {
  await page.locator(selector, { hasText: pattern }).or(page.locator('.error:visible')).first().waitFor();
  assert.deepEqual(await page.locator('.error:visible').allTextContents(), []);
}

test('graph: every example runs with no download, and edits run by keyboard', async (context) => {
  const page = await open(context, 'graph');
  const types = [/f32 \[48, 48\]/, /\[128, 128\]/, /\[24, 1, 32\]/, /\[32, 64\]/];
  for (const [index, type] of types.entries()) {
    if (index > 0) await page.selectOption('#example', { index });
    await waitForText(page, '#result-type', type);
    await screenshot(page, `graph-${index}`);
    if (index === 0) assert.match(await page.locator('.merged').first().textContent(), /tensors, 1 binding/);
  }
  assert.match(await page.textContent('#adapter'), /\w+/);
  await page.selectOption('#display', 'numbers');
  await page.fill('#code', 'return rt.tensor([[1, 2], [3, 4]]).mul(2).add(0.5);');
  await page.keyboard.press('Control+Enter');
  await waitForText(page, '#result-type', /\[2, 2\]/);
  assert.deepEqual(await page.locator('#result td').allTextContents(), ['2.5', '4.5', '6.5', '8.5']);
  assert.match(await page.textContent('#plan-summary'), /in 1 kernel,/);
  await page.fill('#code', 'return rt.ones([2]).add(rt.ones([3]));');
  await page.keyboard.press('Control+Enter');
  assert.match(await page.textContent('#graph-error:visible'), /add: .*\[2\].*\[3\]/);
});

test('chat: a dropped file and a pasted URL load, answers stream and stop, and names stay text', async (context) => {
  const page = await open(context, 'chat');
  const markup = '<img src=x>';
  await page.locator('#chat-view:visible').waitFor();
  await page.setInputFiles('#model-file', { name: `${markup}.gguf`, mimeType: '', buffer: readFileSync(model) });
  await waitForText(page, '#model-status', `${markup}.gguf: llama`);
  await page.fill('#prompt', markup);
  await page.keyboard.press('Enter');
  await waitForText(page, '#speed', /tokens\/s/);
  await page.click('#send:text("Stop")');
  await waitForText(page, '#send', 'Send');
  assert.equal(await page.textContent('.user'), markup);
  assert.notEqual(await page.textContent('.assistant'), '');
  assert.equal(await page.locator('main img').count(), 0);
  await screenshot(page, 'chat');

  await page.fill('#model-url', `${browser.server.url}/scratch/tiny.gguf`);
  await page.keyboard.press('Enter');
  await waitForText(page, '#cached', /tiny\.gguf/);
  await page.click('#cached button');
  await waitForText(page, '#cached', 'None.');
});

longTest('vision: a picture is classified', async (context) => {
  const page = await open(context, 'vision');
  await page.locator('#vision-view:visible').waitFor();
  // The network takes any size, and this one is a quarter of the work for the software adapter.
  await page.evaluate(() => Object.assign(document.getElementById('picture'), { width: 112, height: 112 }));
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
  await page.setInputFiles('#picture-file', {
    name: 'drawing.png',
    mimeType: 'image/png',
    buffer: Buffer.from(png, 'base64'),
  });
  await waitForText(page, '#vision-status', /drawing\.png: \d+ ms/);
  assert.match(await page.textContent('#guesses > :first-child'), /clock/);
  await screenshot(page, 'vision');
});

longTest("vision: the network's logits are PyTorch's", async () => {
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

test('this device: the self-check passes and its report is copied', async (context) => {
  const page = await open(context, 'device', {
    permissions: ['clipboard-read', 'clipboard-write'],
    colorScheme: 'dark',
  });
  await page.click('#check');
  await waitForText(page, '#device-status', 'Done.');
  await page.click('#copy');
  await waitForText(page, '#device-status', 'Copied.');
  const report = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(report, /^Adapter: .*Wide sort: passed\nf32 matmul: [\d.]+ GFLOP\/s/s);
  assert.doesNotMatch(report, /FAILED/);
  await screenshot(page, 'device');
});

test('every view fits a phone, and is reached by keyboard', async (context) => {
  const page = await open(context, 'graph', { viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
  await waitForText(page, '#plan-summary', /kernel/);
  for (const view of ['graph', 'chat', 'vision', 'device']) {
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await page.locator(`#${view}-view:visible`).waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
    await screenshot(page, `phone-${view}`);
  }
});

test('with no WebGPU the page explains itself', async (context) => {
  const page = await open(context, 'graph', { init: 'delete Navigator.prototype.gpu' });
  assert.match(await page.textContent('#no-gpu:visible'), /needs WebGPU.*navigator\.gpu is missing/s);
  await screenshot(page, 'no-gpu');
});
