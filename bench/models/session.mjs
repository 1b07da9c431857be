// A browser that runs the functions of checks.mjs. `WEFT_GPU=1` gives it the machine's GPU.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { launchChromium } from '../../scripts/lib/chromium.mjs';
import { html, serve } from '../../scripts/lib/server.mjs';
import { cache, root } from '../../scripts/lib/shell.mjs';
import { writeSyntheticModel } from '../synthetic.mjs';

const IMPORTS = { weftml: '/dist/index.js', 'weftml/llm': '/dist/llm.js' };
const PAGE = `<!doctype html><script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script><input type="file" multiple>`;

/** The file of a synthetic model, such as `1b-q4_k_m`, which is written on first use. @param {string} name */
export function syntheticModel(name) {
  const path = join(cache, 'synthetic', `${name}.gguf`);
  if (existsSync(path)) return path;
  const start = performance.now();
  writeSyntheticModel(name, path);
  console.error(`  wrote ${name} in ${Math.round(performance.now() - start)} ms`);
  return path;
}

/**
 * Runs one check in a browser of its own, and prints its result. The process fails unless the result has `passed`.
 * @param {string} check @param {Record<string, unknown>} settings @param {string | string[]} [file] What the page's input holds.
 */
export async function report(check, settings, file) {
  const server = await serve({
    '/': html(PAGE),
    '/dist/*': join(root, 'dist'),
    '/bench/*': join(root, 'bench'),
    '/cache/*': cache,
  });
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    page.on('console', (message) => message.type() === 'info' && console.error(`  ${check}: ${message.text()}`));
    await page.goto(server.url);
    if (file) await page.setInputFiles('input', file);
    const call = `import('/bench/models/checks.mjs').then((checks) => checks.${check}(${JSON.stringify(settings)}))`;
    const result = await page.evaluate(call).catch((error) => ({ passed: false, error: error.message.split('\n')[0] }));
    console.log(JSON.stringify({ check, ...Object(result) }));
    if (!Object(result).passed) process.exitCode = 1;
  } finally {
    await browser.close();
    server.close();
  }
}
