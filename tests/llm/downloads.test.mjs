// Bad networks and bad servers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serve } from '../browser/harness.mjs';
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

const { models, open, chat, server } = useDownloads();

/** A browser discards what it has not yet handed over when a connection breaks, so this waits for the page. */
const halfArrived = () =>
  models.run(async (half) => {
    while (!(progress.at(-1)?.loaded >= half)) await new Promise((resolve) => setTimeout(resolve, 5));
  }, HALF);
const cutOnce = (options) => (_, log) => ({
  ...options,
  cutWhen: halfArrived,
  cutAt: log.length < 2 ? HALF : Infinity,
});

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

test('an unfinished download outlives every answer that does not prove a change', async () => {
  let answer = {};
  const { url, log } = server(() => answer);
  answer = { cutAt: HALF, cutWhen: () => new Promise(() => {}) };
  assert.equal(await open(url, { abortAt: HALF }), 'thrown enough');
  const refusals = [400, 401, 403, 404, 410, 416].map((status) => ({ status }));
  const pages = [{ data: '<!doctype html>Log in' }, { data: 'Log in', headers: HTML, ranges: false }];
  for (answer of [...refusals, ...pages]) assert.match(await open(url), /^(network|bad-file): /);
  // The same in the middle of a load: the header is sent, and the rest refused.
  for (const refusal of [...refusals, ...pages]) {
    answer = {};
    log.length = 0;
    log.push = (line) => {
      answer = refusal;
      return Array.prototype.push.call(log, line);
    };
    assert.match(await open(url), /^(network|bad-file): /);
  }
  delete log.push;
  answer = {};
  assert.equal(await open(url), 0);
  assert.ok(resumedFrom(log) > HALF / 2, `${log}`);
});

test('a download waits as Retry-After says, unless that is too long', async () => {
  const init = () => {
    const { setTimeout } = globalThis;
    globalThis.waits = [];
    globalThis.setTimeout = (call, ms) => setTimeout(call, ms > 5000 && ms < 25_000 && waits.push(ms) ? 0 : ms);
  };
  const { page, run } = await models.open({ init });
  const busyOnce = (status, wait) =>
    server((_, log) => (log.length > 0 ? {} : { status, headers: { 'Retry-After': wait() } })).url;
  assert.equal(await run(firstValue, { url: busyOnce(429, () => '7') }), 0);
  assert.equal(await run(firstValue, { url: busyOnce(503, () => new Date(Date.now() + 20_000).toUTCString()) }), 0);
  assert.equal(await run(firstValue, { url: busyOnce(429, () => 'soon') }), 0);
  assert.match(await run(firstValue, { url: busyOnce(429, () => '3600') }), /^network: .*HTTP 429.*3600 s/);
  const waits = await run(() => waits);
  await page.close();
  assert.ok(waits.length === 2 && waits[0] === 7000 && waits[1] > 7000, `${waits}`);
});

test('however a host says that an optional file is missing, the model loads', async () => {
  const statuses = [204, 400, 403, 405, 410, 451].map((status) => ({ status }));
  const pages = ['<div id="app">{{ title }}</div>', 'Loading…', ''].map((data) => ({ data, headers: HTML }));
  const files = { ...CHECKPOINT, 'tokenizer_config.json': '{}' };
  files['chat_template.json'] = CHECKPOINT['tokenizer_config.json'];
  for (const absent of [...statuses, ...pages, { data: '<div id="app"></div>' }]) {
    const { folder } = server((_, __, name) => (files[name] ? { data: files[name] } : absent));
    assert.equal(await chat(folder, { cache: false }), CHAT_PROMPT, JSON.stringify(absent));
  }
});

test('files that are served as text/html by mistake load', async () => {
  const template = `<|im_start|>user\nHi<|im_end|>\n<|im_start|>{% if true %}assistant\n{% endif %}`;
  const files = { ...CHECKPOINT, 'tokenizer_config.json': '\ufeff {}', 'chat_template.jinja': template };
  const { folder } = server((_, __, name) => ({ data: files[name] ?? 'Not found', headers: HTML }));
  for (const url of [folder, folder, `${folder}model.gguf`]) assert.equal(await chat(url), CHAT_PROMPT);
});

test('an optional file that is refused half way is not taken for missing', async () => {
  let asked = 0;
  const { folder } = server((_, __, name) => {
    if (name !== 'tokenizer_config.json') return CHECKPOINT[name] ? { data: CHECKPOINT[name] } : { status: 404 };
    return asked++ ? { status: 403 } : { data: CHECKPOINT[name], cutAt: 20 };
  });
  assert.match(await chat(folder), /^network: .*tokenizer_config.json: HTTP 403/);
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

test('a browser that would pass a token on to another origin follows no redirect with it', async (t) => {
  const other = await serve(
    { '/*': (request, response) => sendBytes(request, response, FILE) },
    { 'Access-Control-Allow-Origin': '*', 'Access-Control-Allow-Headers': 'range' },
  );
  t.after(other.close);
  const redirect = { status: 302, headers: { Location: `${other.url}/w.safetensors` } };
  const ifAllowed = (answer) => server(({ headers }) => (headers.authorization ? answer : { status: 401 })).url;
  const headers = { Authorization: 'Bearer secret' };
  assert.equal(await open(ifAllowed(redirect), { headers }), 0);

  const init = () => {
    delete Response.prototype.bytes;
    const { fetch } = globalThis;
    globalThis.leaks = 0;
    globalThis.fetch = async (url, options) => {
      const response = await fetch(url, options);
      if (response.redirected && new Headers(options.headers).has('authorization')) leaks++;
      return response;
    };
  };
  const { page, run } = await models.open({ init });
  assert.equal(await run(firstValue, { url: server(() => redirect).url, headers }), 0);
  assert.equal(await run(firstValue, { url: ifAllowed({}), headers }), 0);
  assert.match(await run(firstValue, { url: ifAllowed(redirect), headers }), /^network: .*update the browser/);
  assert.equal(await run(() => leaks), 0);
  await page.close();
});
