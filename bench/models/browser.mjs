// A browser that runs the functions of checks.mjs. `WEFT_GPU=1` gives it the machine's GPU, and `WEFT_CPU=1` its CPU.
import { join } from 'node:path';
import { launchChromium } from '../../scripts/lib/chromium.mjs';
import { sendExample } from '../../scripts/lib/examples.mjs';
import { ISOLATION, packagePage, serve } from '../../scripts/lib/server.mjs';
import { cache, root } from '../../scripts/lib/shell.mjs';

/**
 * Runs one check in a browser of its own, and prints its result. The process fails unless the result has `passed`.
 * @param {string} check @param {Record<string, unknown>} settings @param {string | string[]} [file] What the page's input holds.
 */
export async function report(check, settings, file) {
  const server = await serve(
    {
      '/': packagePage('<input type="file" multiple>'),
      '/dist/*': join(root, 'dist'),
      '/bench/*': join(root, 'bench'),
      '/examples/*': sendExample,
      '/cache/*': cache,
    },
    ISOLATION,
  );
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    page.on('console', (message) => message.type() === 'info' && console.error(`  ${check}: ${message.text()}`));
    await page.goto(server.url + (process.env.WEFT_CPU === '1' ? '/#cpu' : '/'));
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
