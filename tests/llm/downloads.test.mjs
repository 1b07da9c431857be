// Bad networks, and the cache.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { serve } from '../browser/harness.mjs';
import { sendBytes, useModels } from './support/browser.mjs';
import { safetensors } from './support/files.mjs';
import { modelFiles, tinyModel } from './support/models.mjs';

const models = useModels();

/** A file whose tensor counts up from `first`. */
function counting(first, length = 500_000) {
  return safetensors({
    values: { shape: [length], type: 'i32', data: Int32Array.from({ length }, (_, i) => first + i) },
  });
}
const FILE = counting(0);
const HALF = FILE.length >> 1;

/** Gives the first value of a file from `counting`, if all the others follow it; or the failure. It runs in the page. */
async function firstValue({ url, abortAt = Infinity, ...options }) {
  const control = new AbortController();
  globalThis.progress = [];
  const onProgress = (report) => {
    progress.push(report);
    if (report.loaded >= abortAt) control.abort('enough');
  };
  const opening = weft.openWeights(rt, url, { onProgress, signal: control.signal, ...options });
  const weights = await opening.catch(() => undefined);
  if (!weights) return weft.outcome(opening);
  const values = await weights.tensors.get('values').read();
  weights.dispose();
  return values.every((value, index) => value === values[0] + index) ? values[0] : 'garbled';
}
const open = (url, options) => models.run(firstValue, { url, ...options });

/** Serves one file. `behave(request)` gives options for `sendBytes`, and may give `data`, `status` or `down`. */
function server(behave = () => ({}), name = 'w.safetensors') {
  const log = [];
  const folder = models.host({}, (request, response) => {
    const { data = FILE, status, down, ...options } = behave(request, log);
    log.push(`${request.method} ${request.headers.range ?? 'all'}`);
    if (down) response.destroy();
    else if (status) response.writeHead(status).end();
    else sendBytes(request, response, data, options);
  });
  return { url: folder + name, log };
}

/** A browser discards what it has not yet handed over when a connection breaks, so this waits for the page. */
const halfArrived = () =>
  models.run(async (half) => {
    while (!(progress.at(-1)?.loaded >= half)) await new Promise((resolve) => setTimeout(resolve, 5));
  }, HALF);
const resumedFrom = (log) => Number(/bytes=(\d+)-$/.exec(log.at(-1))?.[1]);
const cutOnce = (options) => (_, log) => ({
  ...options,
  cutWhen: halfArrived,
  cutAt: log.length < 2 ? HALF : Infinity,
});
const cachedBytes = (url) =>
  models.run(async (url) => (await weft.listCachedModels()).find((model) => model.url.endsWith(url))?.bytes ?? 0, url);

test('a download cut at 50% resumes from there, with progress that only rises', async () => {
  const { url, log } = server(cutOnce());
  assert.equal(await open(url), 0);
  assert.ok(resumedFrom(log) > HALF / 2, `${log}`);
  const progress = await models.run(() => progress);
  assert.ok(
    progress.every(({ loaded, total }, i) => total === FILE.length && loaded >= (progress[i - 1]?.loaded ?? 0)),
  );
  assert.equal(progress.at(-1).loaded, FILE.length);
});

test('it resumes when Range is ignored, with no Content-Length or ETag, and after a 503', async () => {
  for (const options of [{ ranges: false }, { ranges: false, length: false, etag: false }]) {
    const { url } = server(cutOnce(options));
    assert.deepEqual([await open(url), await open(url)], [0, 0]);
  }
  assert.equal(await open(server((_, log) => ({ status: log.length % 2 ? undefined : 503 })).url), 0);
});

test('a file that changes during its download fails, is not cached, and then loads anew', async () => {
  for (const etag of [true, false]) {
    const { url } = server((_, log) =>
      log.length < 2 ? { etag, cutAt: HALF, cutWhen: halfArrived } : { etag, data: counting(9) },
    );
    assert.match(await open(url), /^network: .*changed on the server/);
    assert.equal(await open(url), 9);
  }
});

test('a download that keeps failing is a network error, and a later load resumes it', async () => {
  let cutAt = HALF;
  const { url, log } = server(() => ({ cutAt, cutWhen: halfArrived }));
  assert.match(await open(url), /^network: .*could not be downloaded/);
  cutAt = Infinity;
  log.length = 0;
  assert.equal(await open(url), 0);
  assert.ok(log.length === 2 && resumedFrom(log) > HALF / 2, `${log}`);
});

test('an abort rejects with its reason and frees the GPU; the next load resumes across parts of the cache', async () => {
  const data = counting(3, 10e6);
  const { url, log } = server(() => ({ data }));
  const liveBytes = () => models.run(() => rt.stats().liveBytes);
  const before = await liveBytes();
  assert.equal(await open(url, { abortAt: 20e6 }), 'thrown enough');
  assert.ok((await liveBytes()) <= before);
  assert.equal(await open(url), 3);
  assert.ok(resumedFrom(log) > 19e6, `${log}`);
  assert.equal(await open(url), 3);
  assert.equal(log.at(-1), 'HEAD all');
});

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
  const files = modelFiles(tinyModel('llama'));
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

test('a cache in the first layout opens', async () => {
  const { url } = server(() => ({ down: true }));
  const address = models.browser.server.url + url;
  const hash = (text) => createHash('sha256').update(text).digest('hex');
  const small = counting(4, 3);
  const model = `weftml/v1/${hash(address)}`;
  const entries = {
    [`${model}/model.json`]: JSON.stringify({ url: address }),
    [`${model}/${hash('w.safetensors')}/file.json`]: JSON.stringify({
      state: 'complete',
      version: '"a"',
      size: small.length,
    }),
    [`${model}/${hash('w.safetensors')}/0`]: [...small.subarray(0, 50)],
    [`${model}/${hash('w.safetensors')}/1`]: [...small.subarray(50)],
  };
  await models.run(async (entries) => {
    for (const [path, data] of Object.entries(entries)) {
      let folder = await navigator.storage.getDirectory();
      const names = path.split('/');
      for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name, { create: true });
      const stream = await (await folder.getFileHandle(names.at(-1), { create: true })).createWritable();
      await stream.write(typeof data === 'string' ? data : Uint8Array.from(data));
      await stream.close();
    }
  }, entries);
  assert.equal(await open(url), 4);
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

test('another origin may refuse Range, and gets none of the headers that were meant for the source', async (t) => {
  const seen = [];
  const other = await serve(
    {
      '/open/*': (request, response) => {
        seen.push(request.headers);
        if (request.method === 'OPTIONS')
          response.writeHead(204, { 'Access-Control-Allow-Headers': 'authorization, x-key, range' }).end();
        else sendBytes(request, response, FILE);
      },
      // A browser that sends no preflight for Range meets the same failure when the answer lacks CORS headers.
      '/strict/*': (request, response) => {
        if (request.headers.range) response.removeHeader('Access-Control-Allow-Origin');
        sendBytes(request, response, FILE, { cutAt: seen.push('strict') <= 3 ? HALF : Infinity });
      },
    },
    { 'Access-Control-Allow-Origin': '*' },
  );
  t.after(other.close);
  assert.equal(await open(`${other.url}/strict/w.safetensors`), 0);

  const headers = { Authorization: 'Bearer secret', 'X-Key': 'secret' };
  const atSource = [];
  const folder = models.host({}, (request, response) => {
    atSource.push(request.headers);
    response.writeHead(302, { Location: `${other.url}/open/w.safetensors` }).end();
  });
  seen.length = 0;
  assert.equal(await open(`${folder}w.safetensors`, { headers }), 0);
  assert.deepEqual([atSource[0].authorization, atSource[0]['x-key']], ['Bearer secret', 'secret']);
  assert.ok(seen.length > 0 && !JSON.stringify(seen).includes('secret'));
});
