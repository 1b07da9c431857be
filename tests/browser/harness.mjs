// One browser and one loopback server for a test file. Tests reach the built package by its public names.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { launchChromium } from '../../scripts/lib/chromium.mjs';
import { ISOLATION, packagePage, sendFile, serve } from '../../scripts/lib/server.mjs';
import { cache, root } from '../../scripts/lib/shell.mjs';

export { download } from '../../scripts/lib/download.mjs';
export { sendFile, serve } from '../../scripts/lib/server.mjs';
export { cache, root };

/** Declares a test that only `npm test -- full` has the time for. */
export function longTest(...declaration) {
  if (process.env.WEFT_FULL) test(...declaration);
}

/** Where a test's runtime is opened, and how. Three threads divide few sizes evenly. */
const WEBGPU = { path: '/', runtime: {} };
const CPU = { path: '/isolated', runtime: { backend: 'cpu', threads: 3 } };
/** That of the test which is running. */
export let backend = WEBGPU;

export function cpuTest(name, body) {
  test(name, (context) => {
    backend = CPU;
    context.after(() => {
      backend = WEBGPU;
    });
    return body(context);
  });
}

/** Declares a test for each back end. */
export function backendTest(name, body) {
  test(name, body);
  cpuTest(`${name}, on the CPU`, body);
}

/** Like `backendTest`, for one that takes a software GPU too long for any but the full suite. */
export function slowBackendTest(name, body) {
  longTest(name, body);
  cpuTest(`${name}, on the CPU`, body);
}

/** A handler that also sends the headers of cross-origin isolation. */
export const isolated = (handler) => (request, response, rest) =>
  handler(request, response.setHeaders(new Map(Object.entries(ISOLATION))), rest);

/** The pages that import the package, and what they import. */
export const PAGE_ROUTES = {
  '/': packagePage('<link rel="icon" href="data:,">'),
  '/isolated': isolated(packagePage('<link rel="icon" href="data:,">')),
  '/dist/*': isolated((request, response, name) => sendFile(request, response, join(root, 'dist', name))),
  '/tests/*': join(root, 'tests'),
};

/**
 * Call once at the top of a test file. The server has `/dist/`, `/tests/`, `/cache/` (the `.cache` folder),
 * `/models/<repo>/` (what `download` fetched) and any `routes` given here or added to `server.routes` later.
 */
export function useBrowser({ routes = {}, flags = [] } = {}) {
  const session = {
    server: undefined,
    browser: undefined,

    /** A page with storage of its own, unless it is given a `context` to share. `init` runs before its scripts. */
    async open({ path = backend.path, init, context, ...contextOptions } = {}) {
      const page = await (context ? context.newPage() : session.browser.newPage(contextOptions));
      page.on('console', (message) => process.env.VERBOSE && console.log(`page: ${message.text()}`));
      if (init) await page.addInitScript(init);
      await page.goto(new URL(path, session.server.url).href);
      return page;
    },

    /** Runs `body(argument)` in a fresh page and gives its result. An uncaught error in the page is a failure. */
    async run(body, argument, options) {
      const page = await session.open(options);
      const uncaught = [];
      page.on('pageerror', (error) => uncaught.push(error));
      try {
        const result = await page.evaluate(body, argument);
        if (uncaught.length > 0) throw uncaught[0];
        return result;
      } finally {
        await page.close();
      }
    },

    /** Like `run`, with `body({ rt, ...weftml's exports, ...page.mjs's helpers }, argument)` and a new runtime. */
    withRuntime(body, argument, options) {
      const tools = "{ ...(await import('weftml')), ...(await import('/tests/browser/page.mjs')) }";
      const call = `(${body})({ ...tools, rt: await tools.createRuntime(${JSON.stringify(backend.runtime)}) }, ${JSON.stringify(argument)})`;
      return session.run(`(async () => { const tools = ${tools}; return ${call}; })()`, undefined, options);
    },
  };
  before(async () => {
    session.server = await serve({
      ...PAGE_ROUTES,
      '/cache/*': cache,
      '/models/*': join(cache, 'models'),
      ...routes,
    });
    session.browser = await launchChromium({ flags });
  });
  after(async () => {
    await session.browser?.close();
    session.server?.close();
  });
  return session;
}

/** Imports a TypeScript module of `js/` into Node, for tests of parts that need no GPU. */
export async function importSource(path) {
  const { build } = await import('rolldown');
  const { output } = await build({ cwd: root, input: path, write: false, output: { codeSplitting: false } });
  return import(`data:text/javascript;base64,${Buffer.from(output[0].code).toString('base64')}`);
}

/** What PyTorch gives, by scripts/fixtures/library.py. */
export const pytorch = JSON.parse(readFileSync(join(root, 'tests/fixtures/library.json'), 'utf8'));

export function assertNear(found, expected, bound = 1e-5) {
  const isNear = (value, index) => Math.abs(found[index] - value) <= bound * (1 + Math.abs(value));
  assert.ok(found.length === expected.length && expected.every(isNear), `${found} is not ${expected}`);
}
