// Runs the example that opens each page about models, on the CPU. A comment after `console.log(...)` is what it must print.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { download, longTest, root, useBrowser } from '../browser/harness.mjs';
import { spoken, whisper } from '../speech/support.mjs';
import { fixture, sendBytes } from './support/browser.mjs';
import { listedFiles } from './support/listed.mjs';
import { MINILM, SMOLLM2 } from './support/tokenizers.mjs';

const CHECKPOINT = ['config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json'];
const browser = useBrowser({
  routes: {
    '/morning.wav': (request, response) => sendBytes(request, response, spoken('English')),
    '/photo.png': join(root, 'docs/demo.png'),
    '/tiny-smolvlm/*': (request, response, name) =>
      sendBytes(request, response, listedFiles(fixture('sight').smolvlm.listed)[name]),
  },
});

const smollm2 = () => download(SMOLLM2, [...CHECKPOINT, 'generation_config.json']);
/** What makes each page's model ready. A tiny one stands in where a page has none. */
const PAGES = {
  models: smollm2,
  assistants: smollm2,
  search: () => download(MINILM, [...CHECKPOINT, 'modules.json', 'sentence_bert_config.json', '1_Pooling/config.json']),
  speech: () => whisper('tiny'),
  pictures: undefined,
};

for (const [page, prepare] of Object.entries(PAGES)) {
  (prepare ? longTest : test)(`the first example of docs/${page}.md runs`, async () => {
    await prepare?.();
    const [, example] = /^```js\n(.*?)^```/ms.exec(readFileSync(join(root, `docs/${page}.md`), 'utf8'));
    const code = example
      .replace(/\{ repo: '(.*?)' \}/, prepare ? "'/models/$1'" : "'/tiny-smolvlm'")
      .replace("backend: 'auto'", "backend: 'cpu', cache: false");
    const run = async (code) => {
      const printed = [];
      console.log = (value) => printed.push(String(value));
      await import(URL.createObjectURL(new Blob([code], { type: 'text/javascript' })));
      return { printed, text: document.body.textContent };
    };
    const { printed, text } = await browser.run(run, code, { path: '/isolated' });
    const expected = [...code.matchAll(/console\.log\(.*\/\/ (.*)/g)].map(([, output]) => output);
    assert.deepEqual(printed, expected);
    assert.ok(expected.length + text.length > 0);
  });
}
