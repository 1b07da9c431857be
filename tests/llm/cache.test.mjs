// The download cache.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { sendBytes } from './support/browser.mjs';
import {
  CHAT_PROMPT,
  CHECKPOINT,
  counting,
  FILE,
  firstValue,
  HALF,
  HTML,
  resumedFrom,
  useDownloads,
} from './support/downloads.mjs';

const { models, open, chat, server, cachedBytes } = useDownloads();
const sha256 = (data) => `"${createHash('sha256').update(data).digest('hex')}"`;
const downloads = (log) => log.filter((line) => /^GET (all|bytes=\d+-)$/.test(line));
const clear = () => models.run(() => weft.clearCache());
const fromCheckpoint = (name, files = CHECKPOINT) => (files[name] ? { data: files[name] } : { status: 404 });

test('the cache serves a file until the server has another, and never keeps a bad one', async () => {
  let state = { data: '<!doctype html><p>Log in' };
  const { url, log } = server(() => state);
  assert.match(await open(url), /^bad-file: .*HTML/);
  assert.equal(await cachedBytes(url), 0);
  state = {};
  assert.equal(await open(url), 0);
  log.length = 0;
  assert.equal(await open(url), 0);
  assert.deepEqual(log, ['HEAD all']);
  state = { data: counting(5) };
  assert.equal(await open(url), 5);
  state = { down: true };
  assert.equal(await open(url), 5);
});

test('a cached checkpoint loads with the network down, and can be listed, sized and deleted', async () => {
  const files = CHECKPOINT;
  let down = false;
  const url = models.host({}, (request, response, name) =>
    down ? response.destroy() : sendBytes(request, response, files[name]),
  );
  const load = (cache) =>
    models.run(
      async ({ url, cache }) => {
        const model = await weft.loadModel(url, { runtime: rt, cache });
        const prompt = model.applyChatTemplate([{ role: 'user', content: 'Hi' }]);
        model.dispose();
        return prompt;
      },
      { url, cache },
    );
  await models.run(() => weft.clearCache());
  await load(false);
  for (const absent of [{}, { 'config.json': '{"model_type": "mamba"}' }]) {
    assert.notEqual(
      await models.run((url) => weft.outcome(weft.loadModel(url, { runtime: rt })), models.host(absent)),
      'ok',
    );
  }
  await models.run((url) => weft.inspectModel(url), url);
  assert.deepEqual(await models.run(async () => [await weft.listCachedModels(), await weft.cacheSize()]), [[], 0]);

  const online = await load(true);
  down = true;
  assert.equal(await load(true), online);
  const bytes = await cachedBytes(url);
  assert.ok(bytes > files['model.safetensors'].length && bytes < 1.1 * files['model.safetensors'].length);
  const removal = async () => {
    const [{ url }] = await weft.listCachedModels();
    return [
      await weft.cacheSize(),
      await weft.deleteCachedModel(url),
      await weft.deleteCachedModel(url),
      await weft.cacheSize(),
    ];
  };
  assert.deepEqual(await models.run(removal), [bytes, true, false, 0]);
});

test('with storage full or absent, a file loads uncached', async () => {
  const full = () => {
    const { write } = FileSystemWritableFileStream.prototype;
    FileSystemWritableFileStream.prototype.write = function (data) {
      return data.size > 1000 ? Promise.reject(new DOMException('full', 'QuotaExceededError')) : write.call(this, data);
    };
  };
  const absent = () => {
    StorageManager.prototype.getDirectory = () => Promise.reject(new DOMException('denied', 'SecurityError'));
  };
  for (const init of [full, absent]) {
    const { page, run } = await models.open({ init });
    const { url, log } = server();
    assert.deepEqual([await run(firstValue, { url }), await run(firstValue, { url })], [0, 0]);
    assert.equal(log.filter((line) => line === 'GET all').length, 2);
    assert.deepEqual(await run(() => weft.listCachedModels()), []);
    await page.close();
  }
});

test('two tabs load one file at once, and leave a good copy', async () => {
  const context = await models.browser.browser.newContext();
  const tabs = await Promise.all([models.open({ context }), models.open({ context })]);
  let down = false;
  const { url } = server(() => ({ down }));
  assert.deepEqual(await Promise.all(tabs.map(({ run }) => run(firstValue, { url }))), [0, 0]);
  down = true;
  assert.equal(await tabs[1].run(firstValue, { url }), 0);
  await context.close();
});

test('a cached model that lacks an optional file loads whatever the server says, and gets the file once it exists', async () => {
  let [answer, files] = [undefined, { ...CHECKPOINT, 'tokenizer_config.json': undefined }];
  const { folder } = server((_, __, name) => answer ?? fromCheckpoint(name, files));
  const withoutTemplate = await chat(folder);
  assert.match(withoutTemplate, /template/);
  for (answer of [...[429, 408, 401, 500].map((status) => ({ status })), { data: 'Log in', headers: HTML }])
    assert.equal(await chat(folder), withoutTemplate);
  [answer, files] = [undefined, CHECKPOINT];
  assert.equal(await chat(folder), CHAT_PROMPT);
});

test('a bad small file does not cost the weights', async () => {
  let files = CHECKPOINT;
  const { folder, log } = server((_, __, name) => fromCheckpoint(name, files));
  assert.equal(await chat(folder), CHAT_PROMPT);
  files = { ...CHECKPOINT, 'tokenizer_config.json': '{' };
  assert.match(await chat(folder), /^bad-file: .*not valid JSON/);
  assert.ok((await cachedBytes(folder)) > CHECKPOINT['model.safetensors'].length, `${log}`);
  files = CHECKPOINT;
  assert.equal(await chat(folder), CHAT_PROMPT);
});

test('a change is noticed where HEAD is refused or answered wrongly, and no change costs a download', async () => {
  const refusals = [403, 404, 405, 500, 501].map((status) => ({ status }));
  for (const head of [...refusals, { down: true }, { data: '', etag: false }, { data: 'An app', headers: HTML }]) {
    let data = counting(1, 1000);
    const { url, log } = server(({ method }) => (method === 'HEAD' ? head : { data }));
    assert.deepEqual([await open(url), await open(url), downloads(log).length], [1, 1, 1]);
    data = counting(2, 1000);
    assert.equal(await open(url), 2, JSON.stringify(head));
  }
});

test('a checkpoint is cached once, however its address is spelled', async () => {
  await clear();
  let down = false;
  const { folder } = server((_, __, name) => (down ? { down } : fromCheckpoint(name)));
  const spellings = [folder.slice(0, -1), folder, `${folder}/`, `${folder}?`, `${folder}model.safetensors`];
  for (const url of spellings) {
    assert.equal(await chat(url), CHAT_PROMPT);
    down = true;
  }
  assert.equal(await models.run(async () => (await weft.listCachedModels()).length), 1);
  assert.deepEqual(
    await models.run(async (url) => [await weft.deleteCachedModel(url), await weft.cacheSize()], folder),
    [true, 0],
  );
});

/** More than the cache reads ahead. */
const LARGE = counting(7, 14e6);

test('a load finishes though the cache is cleared while it writes, or while it reads', async () => {
  const { url } = server(() => ({ data: LARGE, etag: false, headers: { ETag: '"1"' } }));
  assert.equal(await open(url, { clearAt: 17 << 20 }), 7);
  assert.equal(await models.run(() => weft.cacheSize()), 0);
  assert.equal(await open(url), 7);
  assert.equal(await open(url, { clearAt: 0 }), 7);
});

test('a load finishes, and is cached whole, though another of the same model is aborted', async () => {
  // The first load stores the config, and is aborted once the second has read it from there.
  const [held, waiting] = [[], []];
  const nextRequest = () => new Promise((resolve) => waiting.push(resolve));
  let down = false;
  const url = models.host({}, (request, response, name) => {
    const answer = () => (down ? response.destroy() : sendBytes(request, response, CHECKPOINT[name]));
    if (name !== 'model.safetensors' || held.length === 2) return answer();
    held.push(answer);
    waiting.shift()();
  });
  const [firstAsks, secondAsks] = [nextRequest(), nextRequest()];
  const first = models.run((url) => {
    globalThis.control = new AbortController();
    return weft.outcome(weft.loadModel(url, { runtime: rt, signal: control.signal }));
  }, url);
  await firstAsks;
  const second = chat(url);
  await secondAsks;
  await models.run(() => control.abort('enough'));
  assert.equal(await first, 'thrown enough');
  held[1]();
  assert.equal(await second, CHAT_PROMPT);
  down = true;
  assert.equal(await chat(url), CHAT_PROMPT);
});

/** Changes one byte in each stored part of this name. It runs in the page. */
async function damage({ part, position }) {
  const visit = async (folder) => {
    for await (const [name, entry] of folder) {
      if (entry.kind === 'directory') await visit(entry);
      else if (name === part) {
        const stream = await entry.createWritable({ keepExistingData: true });
        await stream.write({ type: 'write', position, data: Uint8Array.of(0xa5) });
        await stream.close();
      }
    }
  };
  await visit(await navigator.storage.getDirectory());
}

test('a damaged copy is found out, and fetched again from the damaged part on', async () => {
  await clear();
  const data = counting(3, 7e6);
  const { url, log } = server(() => ({ data, etag: false, headers: { ETag: '"1"' } }));
  assert.equal(await open(url), 3);
  for (const [part, position, least] of [
    ['1', 9e6, 16e6],
    ['0', 10, 0],
  ]) {
    await models.run(damage, { part, position });
    log.length = 0;
    assert.deepEqual([await open(url), await open(url), downloads(log).length], [3, 3, 1]);
    assert.ok((resumedFrom(downloads(log)) || 0) >= least, `${log}`);
  }
});

test("a download that does not have the server's hash is refused; or fetched once more, if that may be no hash", async () => {
  const damaged = Buffer.from(FILE).fill(1, HALF, HALF + 1);
  const damagedOnce = (headers) =>
    server((_, log) => ({ data: log.length < 2 ? damaged : FILE, etag: false, headers }));
  const linked = damagedOnce({ ETag: '"1"', 'X-Linked-ETag': sha256(FILE) });
  assert.match(await open(linked.url), /^bad-file: .*SHA-256/);
  assert.equal(await open(linked.url), 0);
  const tagged = damagedOnce({ ETag: sha256(FILE) });
  assert.deepEqual([await open(tagged.url), await open(tagged.url)], ['garbled', 0]);
  const { url, log } = server(() => ({ etag: false, headers: { ETag: sha256('something else') } }));
  assert.deepEqual([await open(url), await open(url), await open(url), downloads(log).length], [0, 0, 0, 2]);
});

test('surplus arguments are refused', async () => {
  const outcomes = await models.run(async (url) => {
    const calls = [
      () => weft.openWeights(rt, url, {}, 1),
      () => weft.clearCache(url),
      () => weft.cacheSize(url),
      () => weft.listCachedModels({ all: true }),
      () => weft.deleteCachedModel(url, { force: true }),
    ];
    return Promise.all(calls.map((call) => weft.outcome((async () => call())())));
  }, server().url);
  for (const outcome of outcomes) assert.match(outcome, /^invalid-argument: .*too many arguments/);
});
