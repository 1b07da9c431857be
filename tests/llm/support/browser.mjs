// What the browser tests of models share.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { backend, useBrowser } from '../../browser/harness.mjs';

export function fixture(name) {
  return JSON.parse(readFileSync(new URL(`../fixtures/${name}.json`, import.meta.url), 'utf8'));
}

/** Answers with bytes in memory. `cutAt` drops the connection at that byte of the file, once `cutWhen` resolves. */
export function sendBytes(
  request,
  response,
  data,
  { ranges = true, length = true, etag = true, cutAt = Infinity, cutWhen = () => sleep(50) } = {},
) {
  if (data === undefined) return void response.writeHead(404).end('Not found');
  const bytes = Buffer.from(data);
  const range = ranges && /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? '');
  const [start, end] = range
    ? [Number(range[1]), Math.min(Number(range[2] || Infinity) + 1, bytes.length)]
    : [0, bytes.length];
  if (range && start >= end) return void response.writeHead(416).end();
  response.writeHead(range ? 206 : 200, {
    ...(length && { 'Content-Length': end - start }),
    ...(etag && { ETag: `"${createHash('sha1').update(bytes).digest('hex')}"` }),
    ...(range && { 'Content-Range': `bytes ${start}-${end - 1}/${bytes.length}` }),
  });
  if (request.method === 'HEAD' || cutAt >= end) return void response.end(bytes.subarray(start, end));
  response.write(bytes.subarray(start, Math.max(cutAt, start)), () => cutWhen().then(() => response.destroy()));
}

/**
 * A browser whose pages have the helpers of page.mjs as `weft`. A back end's tests share one page and its runtime `rt`,
 * so that each shader is compiled once.
 */
export function useModels() {
  const browser = useBrowser({ flags: ['--js-flags=--expose-gc'] });
  const shared = new Map();
  let folders = 0;
  const open = async (options) => {
    const page = await browser.open(options);
    const uncaught = [];
    page.on('pageerror', (error) => uncaught.push(error));
    await page.evaluate(async (options) => {
      globalThis.weft = await import('/tests/llm/support/page.mjs');
      globalThis.rt = await weft.createRuntime(options);
    }, backend.runtime);
    const run = async (body, argument) => {
      const result = await page.evaluate(body, argument);
      assert.deepEqual(uncaught.splice(0), []);
      return result;
    };
    return { page, run };
  };
  return {
    browser,
    open,
    async run(body, argument) {
      if (!shared.has(backend)) shared.set(backend, open());
      return (await shared.get(backend)).run(body, argument);
    },
    /** Serves files from a new folder, and gives its path. `handler(request, response, name)` replaces the default. */
    host(files, handler = (request, response, name) => sendBytes(request, response, files[name])) {
      const path = `/hosted/${++folders}/`;
      browser.server.routes[`${path}*`] = handler;
      return path;
    },
  };
}

export function assertClose(actual, expected, bound, what = 'values') {
  assert.equal(actual.length, expected.length);
  const worst = expected.reduce((most, value, index) => Math.max(most, Math.abs(actual[index] - value)), 0);
  assert.ok(worst <= bound, `${what} differ by ${worst}, more than ${bound}`);
}

export function softmax(logits) {
  const top = Math.max(...logits);
  const weights = logits.map((logit) => Math.exp(logit - top));
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

/** The logits that the fixtures of tiny models hold. */
export const everyFourth = (logits) => logits.filter((_, index) => index % 4 === 0);
