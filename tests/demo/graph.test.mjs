// The demo's graph view.
import assert from 'node:assert/strict';
import { cpuTest, longTest, slowBackendTest } from '../browser/harness.mjs';
import { screenshot, useDemo, waitForText } from './support.mjs';

const { open } = useDemo('graph');
const codeOf = (page) => page.locator('.cm-content').innerText();
const cells = (page) => page.locator('#result td').allTextContents();

async function run(page, code, type) {
  await page.fill('.cm-content', code);
  await page.keyboard.press('Control+Enter');
  if (type) await waitForText(page, '#result-type', type);
}

slowBackendTest('each example does what its title says', async (context) => {
  const page = await open(context, 'graph');
  const examples = {
    'Attention scores': 'f32 [48, 48]',
    'One fused kernel': '[128, 128]',
    'Overlapping views': '[24, 1, 32]',
    'Memory reuse': '[32, 64]',
    Spectrogram: '[129, 251]',
    Training: '[96, 96]',
  };
  for (const [name, type] of Object.entries(examples)) {
    await page.selectOption('#example', name);
    await waitForText(page, '#result-type', type);
    await screenshot(page, `graph-${name}`);
    if (name === 'One fused kernel') assert.match(await page.textContent('#plan-summary'), /in 1 kernel,/);
  }
  const [first, last] = (await page.textContent('#live')).match(/[\d.]+/g).map(Number);
  assert.ok(last < first / 3, `the loss went from ${first} to ${last}`);
});

slowBackendTest('the camera filter draws until it is stopped, and then frees the camera', async (context) => {
  const page = await open(context, 'graph');
  await page.evaluate(() => {
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => (globalThis.stream = await ask(wanted));
  });
  await page.selectOption('#example', 'Camera filter');
  await page.waitForFunction(() => {
    const canvas = document.querySelector('#live canvas[width="478"]');
    return canvas
      ?.getContext('2d')
      .getImageData(0, 0, 478, 200)
      .data.some((byte, at) => at % 4 === 0 && byte > 99);
  });
  await page.click('#graph-stop');
  await page.locator('#graph-stop:disabled').waitFor();
  assert.deepEqual(await page.evaluate(() => [stream.active, document.getElementById('graph-error').textContent]), [
    false,
    '',
  ]);
});

cpuTest('numbers keep their digits, and the page says what it leaves out', async (context) => {
  const page = await open(context, 'graph');
  await run(page, 'return rt.zeros([3001]).add(rt.arange(3001).eq(1501).mul(2024.5));', '[3001]');
  assert.equal(
    await page.textContent('#result'),
    '02024.5Each cell shows the value of the greatest size among 1 × 12.',
  );
  await page.selectOption('#display', 'numbers');
  assert.match(await page.textContent('#result p'), /100 of 3,001 columns/);
  await run(page, 'return rt.tensor([2024.5, 0.1, 123456792, -Infinity, 1e-30]);', '[5]');
  assert.deepEqual(await cells(page), ['2024.5', '0.1', '123456792', '-Infinity', '1e-30']);
  await run(page, 'return rt.tensor(BigInt64Array.of(2n ** 62n + 1n));', 'i64');
  assert.deepEqual(await cells(page), ['4611686018427387905']);
});

slowBackendTest('code may await and compile, and a mistake clears the last result', async (context) => {
  const page = await open(context, 'graph');
  await page.selectOption('#display', 'numbers');
  await run(
    page,
    'const plot = await rt.tensor(2).item(); return rt.compile((x) => x.mul(plot).exp2())(rt.tensor([1, 2]));',
    '[2]',
  );
  assert.deepEqual(await cells(page), ['4', '16']);
  assert.match(await page.textContent('#plan-summary'), /^2 ops in 1 kernel,/);
  await run(page, 'return rt.ones([2]).add(rt.ones([3]));');
  assert.match(await page.textContent('#graph-error:visible'), /add: .*\[2\].*\[3\]/);
  assert.deepEqual(await page.locator('#result, #result-type, #plan, #plan-summary').allTextContents(), [
    '',
    '',
    '',
    '',
  ]);
});

cpuTest('edits outlive another example and a reload, and the code of a link runs only on a click', async (context) => {
  const page = await open(context, 'graph', { permissions: ['clipboard-read', 'clipboard-write'] });
  const code = "globalThis.ran = '?&#é+%'; return rt.ones([7]);";
  await page.fill('.cm-content', code);
  await page.selectOption('#example', 'Memory reuse');
  await page.selectOption('#example', 'Attention scores');
  await page.reload();
  assert.equal(await codeOf(page), code);
  await page.click('#share');
  await waitForText(page, '#graph-status', 'copied');
  await page.click('#reset');
  assert.match(await codeOf(page), /^\/\/ Tokens/);

  const visitor = await open(context, '', { path: await page.evaluate(() => navigator.clipboard.readText()) });
  await waitForText(visitor, '#graph-status', 'Read it before');
  assert.deepEqual(
    [await codeOf(visitor), await visitor.isDisabled('#graph-stop'), await visitor.evaluate('globalThis.ran')],
    [code, true, undefined],
  );
  await visitor.click('#run');
  await waitForText(visitor, '#result-type', '[7]');
});

longTest('the plan shows tensors that share a binding', async (context) => {
  assert.match(await (await open(context, 'graph')).locator('.merged').first().textContent(), /tensors, 1 binding/);
});
