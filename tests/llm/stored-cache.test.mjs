// What the first release stored must go on opening. scripts/fixtures/cache.mjs recorded it.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { fixture, sendBytes, useModels } from './support/browser.mjs';
import { dumpStorage, fillStorage, serveLastingAddress } from './support/cache.mjs';

const models = useModels();
const { models: listed, stored, served } = fixture('cache-v1');
const WHOLE = ['whole.gguf', 'slash/', 'bare', 'both/', 'both'];
const PROMPT = '<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n';

/** A page whose storage holds `files`. While `host.status` is set, the server answers with it; 0 drops the connection. */
async function visit(context, files = stored) {
  const host = { status: undefined, downloads: [] };
  models.browser.server.routes['/stored/*'] = (request, response, name) => {
    if (host.status === 0) return void response.destroy();
    if (host.status || !served[name]) return void response.writeHead(host.status ?? 404).end();
    const bytes = Buffer.from(served[name], 'base64');
    const { range = 'all' } = request.headers;
    if (request.method === 'GET' && !/-\d+$/.test(range)) host.downloads.push(`${name} ${range}`);
    response.setHeader('ETag', `"${createHash('sha256').update(bytes).digest('hex')}"`);
    sendBytes(request, response, bytes, { etag: false });
  };
  const { page, run } = await models.open({ init: serveLastingAddress });
  context.after(() => page.close());
  await run(fillStorage, files);
  return { host, run };
}

/** How many values the file has, if they count up from 0. */
async function countValues(path) {
  const { tensors } = await weft.openWeights(rt, `https://models.test/${path}`);
  const values = await tensors.get('values').read();
  return values.every((value, index) => value === index) && values.length;
}

async function chatPrompt(path) {
  const model = await weft.loadModel(`https://models.test/${path}`, { runtime: rt });
  const prompt = model.applyChatTemplate([{ role: 'user', content: 'Hi' }]);
  model.dispose();
  return prompt;
}

test('it is listed, and opens offline with nothing changed', async (context) => {
  const { host, run } = await visit(context);
  host.status = 0;
  assert.deepEqual(await run(() => weft.listCachedModels()), listed);
  for (const path of WHOLE) assert.equal(await run(countValues, path), 8);
  assert.equal(await run(chatPrompt, 'checkpoint/'), PROMPT);
  assert.deepEqual(await run(dumpStorage), stored);
});

test('online, only the rest of the unfinished file is downloaded', async (context) => {
  const { host, run } = await visit(context);
  for (const status of [undefined, 0]) {
    host.status = status;
    for (const path of WHOLE) assert.equal(await run(countValues, path), 8);
    assert.equal(await run(chatPrompt, 'checkpoint/'), PROMPT);
    assert.equal(await run(countValues, 'unfinished.gguf'), 4000);
  }
  // 9,000 bytes were stored, of which the last 4,096 are fetched again and compared.
  assert.deepEqual(host.downloads, ['unfinished.gguf bytes=4904-']);
});
