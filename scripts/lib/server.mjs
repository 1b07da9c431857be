// A loopback file server with byte ranges, for tests and benchmarks.
import { createReadStream, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { pipeline } from 'node:stream';

/** @typedef {import('node:http').IncomingMessage} Request */
/** @typedef {import('node:http').ServerResponse} Response */
/** @typedef {(request: Request, response: Response, rest: string) => unknown} Handler */

/** @type {Record<string, string>} */
const TYPES = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};

/** The headers that give a page shared memory, and so threads. Its workers' scripts need them too. */
export const ISOLATION = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/** Answers with a file, or the range of it that was asked for. @param {Request} request @param {Response} response @param {string} path */
export function sendFile(request, response, path) {
  const file = statSync(path, { throwIfNoEntry: false });
  if (!file?.isFile()) return void response.writeHead(404).end('Not found');
  const etag = `"${file.size}-${Math.round(file.mtimeMs)}"`;
  const unchanged = (request.headers['if-range'] ?? etag) === etag;
  const range = unchanged ? /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? '') : null;
  const start = Number(range?.[1] ?? 0);
  const end = Math.min(Number(range?.[2] || Infinity), file.size - 1);
  if (range && start > end) return void response.writeHead(416, { 'Content-Range': `bytes */${file.size}` }).end();
  response.writeHead(range ? 206 : 200, {
    'Content-Type': TYPES[extname(path)] ?? 'application/octet-stream',
    'Content-Length': end - start + 1,
    'Accept-Ranges': 'bytes',
    ETag: etag,
    ...(range && { 'Content-Range': `bytes ${start}-${end}/${file.size}` }),
  });
  if (request.method === 'HEAD' || file.size === 0) return void response.end();
  // A client may hang up at any time, which is no error here.
  pipeline(createReadStream(path, { start, end, highWaterMark: 1 << 20 }), response, () => {});
}

/** A handler that answers with a page. @param {string} text @returns {Handler} */
export function html(text) {
  return (_, response) => response.writeHead(200, { 'Content-Type': TYPES['.html'] }).end(text);
}

/** A handler for a page that imports the package from `/dist/` by its public names. @param {string} body */
export function packagePage(body) {
  const imports = {
    weftml: '/dist/index.js',
    'weftml/llm': '/dist/llm.js',
    'weftml/optim': '/dist/optim.js',
    'weftml/onnx': '/dist/onnx.js',
    'weftml/speech': '/dist/speech.js',
    'weftml/openai': '/dist/openai.js',
  };
  return html(`<!doctype html><script type="importmap">${JSON.stringify({ imports })}</script>${body}`);
}

/**
 * Starts a server. A route's key is an exact path, or a prefix if it ends in `/*`; the longest match wins.
 * Its value is a file, a folder or a handler. `routes` may be changed while the server runs.
 * @param {Record<string, string | Handler>} routes
 * @param {Record<string, string>} [headers] Sent with every response.
 */
export async function serve(routes, headers = {}) {
  const server = createServer((request, response) => {
    const path = decodeURIComponent(new URL(request.url ?? '/', 'http://localhost').pathname);
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    const [key] = Object.keys(routes)
      .filter((key) => (key.endsWith('/*') ? path.startsWith(key.slice(0, -1)) : key === path))
      .sort((a, b) => b.replace('*', '').length - a.replace('*', '').length || a.length - b.length);
    if (key === undefined || path.split('/').includes('..')) return void response.writeHead(404).end('Not found');
    const route = routes[key];
    const rest = key.endsWith('/*') ? path.slice(key.length - 1) : '';
    if (typeof route === 'function') route(request, response, rest);
    else sendFile(request, response, join(route, rest, path.endsWith('/') ? 'index.html' : ''));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(undefined)));
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  return {
    url: `http://127.0.0.1:${port}`,
    routes,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
