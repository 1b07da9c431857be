// What the first release stored must go on opening. scripts/fixtures/cache.mjs recorded it.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { fixture, sendBytes, useModels } from './support/browser.mjs';
import { dumpStorage, fillStorage, serveLastingAddress } from './support/cache.mjs';
import { CHAT_PROMPT, chatPrompt } from './support/downloads.mjs';

const models = useModels();
const { models: listed, stored, served } = fixture('cache-v1');
const WHOLE = ['whole.gguf', 'slash/', 'bare', 'both/', 'both'];
const CHECKPOINT = { url: 'https://models.test/checkpoint/' };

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

test('it is listed, and opens offline with nothing changed', async (context) => {
  const { host, run } = await visit(context);
  host.status = 0;
  assert.deepEqual(
    await run(() => weft.listCachedModels()),
    listed.map((model) => ({ ...model, unfinished: model.url.endsWith('unfinished.gguf') })),
  );
  for (const path of WHOLE) assert.equal(await run(countValues, path), 8);
  assert.equal(await run(chatPrompt, CHECKPOINT), CHAT_PROMPT);
  assert.deepEqual(await run(dumpStorage), stored);
});

test('online, only the rest of the unfinished file is downloaded', async (context) => {
  const { host, run } = await visit(context);
  for (const status of [undefined, 0]) {
    host.status = status;
    for (const path of WHOLE) assert.equal(await run(countValues, path), 8);
    assert.equal(await run(chatPrompt, CHECKPOINT), CHAT_PROMPT);
    assert.equal(await run(countValues, 'unfinished.gguf'), 4000);
  }
  // 9,000 bytes were stored, of which the last 4,096 are fetched again and compared.
  assert.deepEqual(host.downloads, ['unfinished.gguf bytes=4904-']);
});

test('a folder opens offline by its other spelling, and is deleted under both', async (context) => {
  const { host, run } = await visit(context);
  host.status = 0;
  for (const path of ['slash', 'bare/']) assert.equal(await run(countValues, path), 8);
  const left = await run(async () => {
    for (const path of ['slash', 'bare/', 'both']) await weft.deleteCachedModel(`https://models.test/${path}`);
    return (await weft.listCachedModels()).map(({ url }) => url.split('/')[3]);
  });
  assert.deepEqual(left, ['checkpoint', 'unfinished.gguf', 'whole.gguf']);
});

test('it opens offline without an optional file that it never asked for', async (context) => {
  const known = Object.entries(stored).filter(([, base64]) => !atob(base64).includes('"missing"'));
  const { host, run } = await visit(context, Object.fromEntries(known));
  host.status = 0;
  assert.equal(await run(chatPrompt, CHECKPOINT), CHAT_PROMPT);
});

test("a damaged file of it is found out by the server's hash", async (context) => {
  const [path] = Object.entries(stored).find(([, base64]) => base64 === served['whole.gguf']);
  const damaged = Buffer.from(stored[path], 'base64').fill(1, 120, 121).toString('base64');
  const { host, run } = await visit(context, { ...stored, [path]: damaged });
  assert.deepEqual([await run(countValues, 'whole.gguf'), await run(countValues, 'whole.gguf')], [8, 8]);
  assert.deepEqual(host.downloads, ['whole.gguf all']);
});
