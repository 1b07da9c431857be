// The demo's chat view.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before } from 'node:test';
import { writeSyntheticModel } from '../../bench/synthetic.mjs';
import { cpuTest, root, slowBackendTest } from '../browser/harness.mjs';
import { fixture, sendBytes } from '../llm/support/browser.mjs';
import { listedFiles } from '../llm/support/listed.mjs';
import { MARKUP, screenshot, upload, useDemo, waitForText } from './support.mjs';

const { browser, scratch, open } = useDemo('chat');
const model = join(scratch, 'tiny.gguf');
before(() => writeSyntheticModel('tiny-q4_0', model));

const tinySmolVlm = () => listedFiles(fixture('sight').smolvlm.listed);

async function send(page, text) {
  await page.fill('#prompt', text);
  await page.keyboard.press('Enter');
}

/** Drops a folder of these files, as the system would. */
async function dropFolder(page, name, files) {
  mkdirSync(join(scratch, name), { recursive: true });
  for (const [file, content] of Object.entries(files)) writeFileSync(join(scratch, name, file), content);
  const [{ x, y }, session] = [
    await page.locator('#model-drop').boundingBox(),
    await page.context().newCDPSession(page),
  ];
  const data = { items: [], files: [join(scratch, name)], dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'])
    await session.send('Input.dispatchDragEvent', { type, x: x + 9, y: y + 9, data });
  await waitForText(page, '#model-status', `${name}: `);
}

slowBackendTest('an answer streams and stops, names stay text, and a wrong file costs nothing', async (context) => {
  const page = await open(context, 'chat');
  await page.setInputFiles('#model-file', upload(`${MARKUP}.gguf`, readFileSync(model)));
  await waitForText(page, '#model-status', `${MARKUP}.gguf: llama`);
  await send(page, MARKUP);
  await waitForText(page, '#speed', /tokens\/s/);
  await page.fill('#prompt', 'A draft');
  await page.dblclick('#chat-stop', { force: true });
  await page.locator('#send:enabled').waitFor();
  await send(page, '');
  await screenshot(page, 'chat');

  await page.setInputFiles('#model-file', upload('notes.txt', 'Not a model'));
  await page.locator('#model-error:visible').waitFor();
  assert.deepEqual(await page.locator('.user').allTextContents(), [MARKUP]);
  assert.notEqual(await page.textContent('.assistant > span'), '');
  assert.match(await page.textContent('#model-status'), /llama/);
  assert.equal(await page.locator('main img').count(), 0);
  await send(page, 'Again');
  await page.locator('.assistant > span:not(:empty)').nth(1).waitFor();
});

cpuTest('a cancelled download is marked, a finished one is listed, and the last choice wins', async (context) => {
  let cutAt = readFileSync(model).length - 9999;
  const stall = () => new Promise(() => {});
  browser.server.routes['/slow.gguf'] = (request, response) =>
    sendBytes(request, response, readFileSync(model), { cutAt, cutWhen: stall });
  const page = await open(context, 'chat');
  await page.fill('#model-url', `${browser.server.url}/slow.gguf`);
  assert.equal(await page.inputValue('#model'), '');
  await page.keyboard.press('Enter');
  await page.waitForFunction(() => document.getElementById('model-progress').value > 0.5);
  await page.click('#model-stop');
  await waitForText(page, '#cached', 'slow.gguf (unfinished');
  cutAt = Infinity;
  await page.click('#load');
  await waitForText(page, '#cached', /slow\.gguf \(\d/);
  await page.click('#cached button');
  await waitForText(page, '#cached', 'None.');

  await page.selectOption('#model', { index: 1 });
  await page.click('#load');
  assert.match(await page.textContent('#model-error:visible'), /SmolLM2-360M/);
});

cpuTest('a dropped folder loads, and its model takes a picture and a schema', async (context) => {
  const page = await open(context, 'chat');
  const files = tinySmolVlm();
  // Random weights that know of thinking would never end it.
  await dropFolder(page, 'seeing', {
    ...files,
    'tokenizer.json': String(files['tokenizer.json']).replaceAll('think>', 'other>'),
  });
  await page.setInputFiles('#attached', join(root, 'docs/demo.png'));
  await page.click('summary:has-text("schema")');
  await page.fill('#schema', '{');
  await send(page, 'What is this?');
  assert.match(await page.textContent('#chat-error:visible'), /schema is not JSON/);
  await page.fill('#schema', JSON.stringify({ enum: [MARKUP] }));
  await page.click('#send');
  await waitForText(page, '.assistant > span', JSON.stringify(MARKUP));
  assert.deepEqual([await page.locator('.user img').count(), await page.locator('.assistant img').count()], [1, 0]);
});

cpuTest('reasoning is folded, and the log follows it only while the reader is at the end', async (context) => {
  const page = await open(context, 'chat');
  // The template opens the thinking, and under a schema random weights cannot end the answer there.
  await dropFolder(page, 'thinking', { ...tinySmolVlm(), 'chat_template.jinja': '<think>' });
  const found = await page.evaluate(async () => {
    const [log, prompt] = ['messages', 'prompt'].map((id) => document.getElementById(id));
    const grown = () =>
      new Promise((resolve) => new MutationObserver(resolve).observe(log, { childList: true, subtree: true }));
    document.getElementById('schema').value = '{}';
    prompt.value = 'W '.repeat(200);
    log.style.cssText = 'min-height: 0; max-height: 4rem';
    prompt.form.requestSubmit();
    await grown();
    const followed = log.scrollTop;
    log.scrollTop = 0;
    await grown();
    return [followed > 0, log.scrollTop];
  });
  assert.deepEqual(found, [true, 0]);
  await page.locator('.assistant details:visible').waitFor();
  assert.deepEqual(
    [await page.isVisible('.assistant details p'), await page.textContent('.assistant > span')],
    [false, ''],
  );
});
