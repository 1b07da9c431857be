// Drives the built demo. Screenshots land in target/screenshots.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { before } from 'node:test';
import { build } from 'vite';
import { backend, root, useBrowser } from '../browser/harness.mjs';

/** Headless Chromium needs the first three to draw from WebGPU on a canvas. */
const FLAGS = [
  ...(process.env.WEFT_GPU ? [] : ['--enable-features=Vulkan', '--use-vulkan=swiftshader', '--use-angle=swiftshader']),
  '--use-fake-device-for-media-stream',
  '--use-fake-ui-for-media-stream',
];

/** Sends the page's requests for the hub to the downloaded copies, or fails them once `offline` is stored. */
export function localHub() {
  const [{ fetch }, hub] = [globalThis, /^https:\/\/huggingface\.co(.*)\/resolve\/main/];
  globalThis.fetch = async (url, options) => {
    if (hub.test(url) && localStorage.offline) throw new TypeError('Failed to fetch');
    return fetch(String(url).replace(hub, '/models$1'), options);
  };
}

export function useDemo(name, flags = []) {
  const scratch = join(root, 'target/demo-test', name);
  const routes = { '/demo/*': join(scratch, 'www'), '/scratch/*': scratch };
  const browser = useBrowser({ routes, flags: [...FLAGS, ...flags] });
  before(() => build({ root: join(root, 'www'), logLevel: 'error', build: { outDir: join(scratch, 'www') } }));

  async function open(context, view, options) {
    const path = `/demo/?backend=${backend.runtime.backend ?? 'webgpu'}#${view}`;
    const page = await browser.open({ path, init: localHub, viewport: { width: 1200, height: 760 }, ...options });
    page.setDefaultTimeout(Number(process.env.WEFT_WAIT ?? 240_000));
    const uncaught = [];
    page.on('pageerror', (error) => uncaught.push(error));
    context.after(async () => {
      await page.close();
      assert.deepEqual(uncaught, []);
    });
    await page.locator('main > :visible').waitFor();
    return page;
  }
  return { browser, scratch, open };
}

export const screenshot = (page, name) =>
  page.screenshot({ path: join(root, 'target/screenshots', `${name}.png`), fullPage: true });

/** Waits for an element's text, and fails at once if the page shows an error instead. */
export async function waitForText(page, selector, pattern) {
  await page.locator(selector, { hasText: pattern }).or(page.locator('.error:visible')).first().waitFor();
  assert.deepEqual(await page.locator('.error:visible').allTextContents(), []);
}

export const MARKUP = '<img src=x>';
export const upload = (name, buffer) => ({ name, mimeType: '', buffer: Buffer.from(buffer) });
