// npm run bench [-- options] [row patterns]: measures the built package beside its peers in Chromium.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { build } from '../scripts/lib/build.mjs';
import { chromiumFlags, launchChromium } from '../scripts/lib/chromium.mjs';
import { download, models } from '../scripts/lib/download.mjs';
import { html, serve } from '../scripts/lib/server.mjs';
import { cache, main, root, run } from '../scripts/lib/shell.mjs';
import { chart, compareWitnesses, figure, judge, profileTable, summarise, table } from './report.mjs';
import { rows } from './rows.mjs';
import { writeSyntheticModel } from './synthetic.mjs';

/** @typedef {import('./rows.mjs').Row} Row */
/** @typedef {import('./report.mjs').Result} Result */
/** @typedef {import('./page/measure.mjs').Measurement} Measurement */

const USAGE = `npm run bench -- [options] [patterns]

  patterns         regular expressions; a row runs if its id matches one (default: all)
  --engines a,b    from weft, webgpu, wllama, onnxruntime, jax (default: all)
  --profile        print Weft's GPU time for each kernel
  --tiny           tiny sizes on the software adapter, to check the benchmark itself
  --no-build       use dist/ as it is
  --out folder     for results.json, results.md and chart.svg (default: bench/results)
  --limit seconds  for one measurement (default: 90)
  --list           print the rows' ids`;

/** @type {Record<string, string>} */
const PEERS = { wllama: '@wllama/wllama', onnxruntime: 'onnxruntime-web', jax: '@jax-js/jax' };
const MINILM = [
  'config.json',
  'model.safetensors',
  'modules.json',
  '1_Pooling/config.json',
  'sentence_bert_config.json',
  'tokenizer.json',
  'tokenizer_config.json',
];
const IMPORTS = { weftml: '/dist/index.js', 'weftml/llm': '/dist/llm.js' };
const PAGE = `<!doctype html><script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script><input type="file">`;
// The peers' threads need cross-origin isolation; it also gives every engine the finer clock.
const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

const { values: options, positionals: patterns } = parseArgs({
  allowPositionals: true,
  options: {
    engines: { type: 'string', default: 'webgpu,weft,wllama,onnxruntime,jax' },
    profile: { type: 'boolean', default: false },
    tiny: { type: 'boolean', default: false },
    'no-build': { type: 'boolean' },
    out: { type: 'string', default: join(root, 'bench/results') },
    limit: { type: 'string', default: '90' },
    list: { type: 'boolean' },
    help: { type: 'boolean' },
  },
});
const readJson = (/** @type {string} */ path) => JSON.parse(readFileSync(join(root, path), 'utf8'));

/** Gives the file of a synthetic model, which is written on first use. @param {string} name */
function modelFile(name) {
  const path = join(cache, 'synthetic', `${name}.gguf`);
  if (!existsSync(path)) writeSyntheticModel(name, path);
  return path;
}

/** @param {Row[]} chosen @param {string[]} engines */
async function prepare(chosen, engines) {
  if (!options['no-build']) await build();
  const installed = (/** @type {string} */ engine) => existsSync(join(root, 'bench/node_modules', PEERS[engine]));
  if (engines.some((engine) => PEERS[engine] && !installed(engine))) {
    await run('npm ci --ignore-scripts', { cwd: join(root, 'bench') });
  }
  if (!chosen.some((row) => row.task === 'embed')) return;
  await download('sentence-transformers/all-MiniLM-L6-v2', MINILM);
  if (engines.includes('onnxruntime')) await download('Xenova/all-MiniLM-L6-v2', ['onnx/model.onnx']);
}

/** A browser that keeps its page, and so the loaded model, from one row to the next. */
class Driver {
  /** @type {import('playwright-core').Browser | undefined} */ browser;
  /** @type {import('playwright-core').Page | undefined} */ page;
  /** @type {string | undefined} */ model;

  /** @param {string} url */
  constructor(url) {
    this.url = url;
  }

  /** @param {string | undefined} model @param {boolean} fresh */
  async open(model, fresh) {
    if (this.page && !fresh && model === this.model) return this.page;
    await this.page?.close();
    this.browser ??= await launchChromium({ hardware: !options.tiny });
    this.page = await this.browser.newPage();
    this.model = model;
    if (process.env.VERBOSE) this.page.on('console', (message) => console.log(`  page: ${message.text()}`));
    await this.page.goto(this.url);
    if (model) await this.page.setInputFiles('input', modelFile(model));
    return this.page;
  }

  /** @param {string} engine @param {Row} row @returns {Promise<Measurement>} */
  async call(engine, { task, size, model, coldRuns }) {
    const page = await this.open(model, coldRuns !== undefined);
    const argument = JSON.stringify({ ...size, profile: options.profile });
    const timeout = sleep(Number(options.limit) * 1000, undefined, { ref: false }).then(() => {
      throw new Error(`no result after ${options.limit} s`);
    });
    return Promise.race([page.evaluate(`import('/page/${engine}.mjs').then((m) => m.${task}(${argument}))`), timeout]);
  }

  /** @param {string} engine @param {Row} row @returns {Promise<Result>} */
  async measure(engine, row) {
    try {
      const runs = [];
      for (let count = 0; count < (row.coldRuns ?? 1); count++) runs.push(await this.call(engine, row));
      return { ...runs[0], ...summarise(runs.flatMap((run) => run.samples)) };
    } catch (error) {
      // The GPU process may be stuck or gone.
      await this.close();
      return {
        error: String(error instanceof Error ? error.message : error)
          .replace('page.evaluate: ', '')
          .split('\n')[0],
      };
    }
  }

  async close() {
    await this.browser?.close();
    this.browser = this.page = undefined;
  }
}

/** @param {Driver} driver */
async function describeSetting(driver) {
  const page = await driver.open(undefined, true);
  return {
    command: ['npm run bench --', ...process.argv.slice(2)].join(' '),
    gpu: await page.evaluate("import('/page/webgpu.mjs').then((m) => m.adapter())"),
    cpu: cpus()[0]?.model,
    chromium: driver.browser?.version(),
    flags: chromiumFlags(!options.tiny),
    versions: { weftml: readJson('package.json').version, ...readJson('bench/package.json').dependencies },
  };
}

await main(async () => {
  if (options.help) return console.log(USAGE);
  const matching = rows(options.tiny).filter(({ id }) => !patterns.length || patterns.some((text) => id.match(text)));
  if (options.list) return console.log(matching.map(({ id, title }) => `${id.padEnd(20)}${title}`).join('\n'));
  const engines = options.engines.split(',').filter((engine) => matching.some((row) => row.engines.includes(engine)));
  const chosen = matching.filter((row) => row.engines.some((engine) => engines.includes(engine)));
  if (chosen.length === 0) throw new Error(`No row matches.\n\n${USAGE}`);
  await prepare(chosen, engines);

  const folders = { '/dist/*': 'dist', '/page/*': 'bench/page', '/peers/*': 'bench/node_modules' };
  const routes = Object.fromEntries(Object.entries(folders).map(([route, folder]) => [route, join(root, folder)]));
  const server = await serve({ ...routes, '/': html(PAGE), '/models/*': models }, ISOLATION);
  const driver = new Driver(server.url);
  const setting = await describeSetting(driver);
  console.log(`${JSON.stringify(setting.gpu)}, Chromium ${setting.chromium}`);
  /** @type {import('./report.mjs').Results} */
  const results = Object.fromEntries(chosen.map(({ id }) => [id, {}]));
  const save = () => {
    const judged = judge(chosen, results);
    mkdirSync(options.out, { recursive: true });
    writeFileSync(join(options.out, 'results.json'), JSON.stringify({ ...setting, rows: judged }, null, 1));
    writeFileSync(join(options.out, 'results.md'), table(judged));
    writeFileSync(join(options.out, 'chart.svg'), chart(judged));
    return judged;
  };
  for (const engine of engines) {
    for (const row of chosen.filter((row) => row.engines.includes(engine))) {
      const start = performance.now();
      const result = await driver.measure(engine, row);
      results[row.id][engine] = result;
      compareWitnesses(results[row.id]);
      const seconds = Math.round((performance.now() - start) / 1000);
      console.log(`${row.id.padEnd(20)}${engine.padEnd(12)}${figure(result, row.unit)}  [${seconds} s]`);
      if (result.profile) console.log(profileTable(result.profile));
      // After every row, so that an interrupted run keeps what it measured.
      save();
    }
    await driver.close();
  }
  server.close();
  console.log(`\n${table(save())}\nWritten to ${options.out}`);
  if (Object.values(results).some((row) => row.weft?.error)) throw new Error('Weft failed a row.');
});
