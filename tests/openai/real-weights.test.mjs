import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import OpenAI from 'openai';
import { backend, download, root, slowBackendTest, useBrowser } from '../browser/harness.mjs';
import { SMOLLM2 } from '../llm/support/tokenizers.mjs';
import { ask } from './assistant.mjs';

const browser = useBrowser({ routes: { '/openai/*': join(root, 'node_modules/openai') } });
const FILES = ['config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json', 'generation_config.json'];

function assertAnswers({ filled, called }) {
  assert.deepEqual([JSON.parse(filled.message.content), filled.finish_reason], [{ city: 'Paris' }, 'stop']);
  assert.deepEqual(called.message.tool_calls[0].function, { name: 'get_weather', arguments: '{"city":"Oslo"}' });
  assert.deepEqual([called.message.content, called.finish_reason], [null, 'tool_calls']);
}

test('SmolLM2 fills a schema and calls a tool through the openai client, in Node', async () => {
  assertAnswers(await ask(OpenAI, await download(SMOLLM2, FILES), { backend: 'cpu' }));
});

slowBackendTest('the same in Chromium', async () => {
  await download(SMOLLM2, FILES);
  const body = async ([url, options]) => {
    const [{ OpenAI }, { ask }] = await Promise.all([
      import('/openai/index.mjs'),
      import('/tests/openai/assistant.mjs'),
    ]);
    return ask(OpenAI, url, options);
  };
  assertAnswers(await browser.run(body, [`/models/${SMOLLM2}`, backend.runtime]));
});
