// Runs rows in Chromium. No crash or hang of one row reaches the next.
import { setTimeout as sleep } from 'node:timers/promises';
import { launchChromium } from '../scripts/lib/chromium.mjs';
import { summarise } from './report.mjs';
import { syntheticPath } from './synthetic.mjs';

/** @typedef {import('./rows.mjs').Row} Row */

/** A browser that does not close in this time is left for Playwright to kill. */
const CLOSE_MS = 3000;

/** NVIDIA's and Mesa's drivers keep compiled shaders from one browser to the next. */
const NO_DRIVER_CACHE = { __GL_SHADER_DISK_CACHE: '0', MESA_SHADER_CACHE_DISABLE: 'true' };

/** A browser that keeps its page, and so the loaded model, from one row to the next. */
export class Driver {
  /** @type {import('playwright-core').Browser | undefined} */ browser;
  /** @type {{ page: import('playwright-core').Page, key: string } | undefined} */ current;
  #isHardware = false;

  /** @param {string} url @param {{ hardware: boolean, seconds: number }} options `seconds` limits one row. */
  constructor(url, options) {
    this.url = url;
    this.options = options;
  }

  /** @param {Partial<Row>} row @param {boolean} fresh */
  async open({ model, size }, fresh) {
    // An engine is set up for the CPU or the GPU once for each page.
    const key = `${model} ${size?.threads} ${size?.parallel} ${size?.matrices}`;
    if (this.current && !fresh && key === this.current.key) return this.current.page;
    // On a machine with no GPU, the flags that ask for one keep a core busy.
    const hardware = this.options.hardware && !size?.threads;
    if (hardware !== this.#isHardware || size?.firstVisit) await this.close();
    this.#isHardware = hardware;
    this.browser ??= await launchChromium({ hardware, env: size?.firstVisit ? NO_DRIVER_CACHE : {} });
    const { browser } = this;
    await this.current?.page.close();
    const page = await browser.newPage();
    if (process.env.VERBOSE) page.on('console', (message) => console.log(`  page: ${message.text()}`));
    await page.goto(this.url);
    if (model) await page.setInputFiles('input', syntheticPath(model));
    // If the row ran out of time meanwhile, the next has a browser of its own.
    if (browser === this.browser) this.current = { page, key };
    return page;
  }

  /** @param {string} engine @param {Row} row @param {object} extra */
  async sample(engine, { task, size, model, coldRuns }, extra) {
    /** @type {import('./page/measure.mjs').Measurement[]} */
    const runs = [];
    const call = `import('/page/${engine}.mjs').then((m) => m.${task}(${JSON.stringify({ ...size, ...extra })}))`;
    while (runs.length < (coldRuns ?? 1))
      runs.push(await (await this.open({ model, size }, coldRuns !== undefined)).evaluate(call));
    const note = [...new Set(runs.flatMap((run) => run.note ?? []))].join('; ');
    return { ...runs[0], note, ...summarise(runs.flatMap((run) => run.samples)) };
  }

  /** @param {string} engine @param {Row} row @param {object} extra Joins the row's size. @returns {Promise<import('./report.mjs').Result>} */
  async measure(engine, row, extra) {
    const { seconds } = this.options;
    const late = sleep(seconds * 1000, { error: `no result after ${seconds} s` }, { ref: false });
    const failed = (/** @type {Error} */ { message }) => ({
      error: message.replace('page.evaluate: ', '').split('\n')[0],
    });
    const result = await Promise.race([this.sample(engine, row, extra).catch(failed), late]);
    // The GPU process may be stuck or gone.
    if ('error' in result) await this.close();
    return result;
  }

  async close() {
    const { browser } = this;
    this.browser = this.current = undefined;
    await Promise.race([browser?.close().catch(() => {}), sleep(CLOSE_MS, undefined, { ref: false })]);
  }
}
