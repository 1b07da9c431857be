// npm run bench [-- options] [row patterns]: measures the built package beside its peers in Chromium.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from '../scripts/lib/build.mjs';
import { chromiumFlags } from '../scripts/lib/chromium.mjs';
import { download, models } from '../scripts/lib/download.mjs';
import { writeOnnxCases } from '../scripts/lib/onnx-cases.mjs';
import { ISOLATION, packagePage, serve } from '../scripts/lib/server.mjs';
import { llamaCpp, transformersJs } from '../scripts/lib/setup.mjs';
import { cache, main, root, run } from '../scripts/lib/shell.mjs';
import { Driver } from './driver.mjs';
import { llamaBench, pytorch } from './native.mjs';
import { chart, compareWitnesses, figure, judge, profileTable, table } from './report.mjs';
import { rows } from './rows.mjs';
import { writeMissingModels } from './synthetic.mjs';
import { DOWNLOADS } from './task-rows.mjs';

/** @typedef {import('./rows.mjs').Row} Row */

const USAGE = `npm run bench -- [options] [patterns]

  patterns         regular expressions; a row runs if its id matches one (default: all)
  --engines a,b    from weft, webgpu, wllama, onnxruntime, transformers, jax, llama.cpp, pytorch (default: all)
  --threads count  for every engine in the rows on the CPU (default: the cores, up to 8)
  --profile        print Weft's time for each kernel
  --tiny           tiny sizes on the software adapter, to check the benchmark itself
  --no-build       use dist/ as it is
  --out folder     for results.json, results.md and chart.svg (default: bench/results)
  --add            keep the folder's earlier results, and add to them
  --limit seconds  for one engine on one row, after which the run goes on (default: 300)
  --prepare        only build, install and write the models that the rows need
  --list           print the rows' ids`;

/** @type {Record<string, string>} */
const PEERS = {
  wllama: '@wllama/wllama',
  onnxruntime: 'onnxruntime-web',
  transformers: 'onnxruntime-web',
  jax: '@jax-js/jax',
};
/** @type {Record<string, typeof pytorch>} */
const NATIVE = { 'llama.cpp': llamaBench, pytorch };
const { values: options, positionals: patterns } = parseArgs({
  allowPositionals: true,
  options: {
    engines: { type: 'string', default: 'webgpu,weft,wllama,onnxruntime,transformers,jax,llama.cpp,pytorch' },
    threads: { type: 'string', default: String(Math.min(availableParallelism(), 8)) },
    profile: { type: 'boolean', default: false },
    tiny: { type: 'boolean', default: false },
    'no-build': { type: 'boolean' },
    out: { type: 'string', default: join(root, 'bench/results') },
    limit: { type: 'string', default: '300' },
    add: { type: 'boolean' },
    prepare: { type: 'boolean' },
    list: { type: 'boolean' },
    help: { type: 'boolean' },
  },
});
const allRows = rows(options.tiny, Number(options.threads));
const readJson = (/** @type {string} */ path) => JSON.parse(readFileSync(join(root, path), 'utf8'));

/** @param {Row[]} chosen @param {string[]} engines */
async function prepare(chosen, engines) {
  if (!options['no-build']) await build();
  const installed = (/** @type {string} */ engine) => existsSync(join(root, 'bench/node_modules', PEERS[engine]));
  if (engines.some((engine) => PEERS[engine] && !installed(engine))) {
    await run('npm ci --ignore-scripts', { cwd: join(root, 'bench') });
  }
  if (engines.includes('llama.cpp')) await llamaCpp();
  await writeMissingModels(chosen.flatMap(({ model }) => model ?? []));
  for (const set of new Set(chosen.flatMap(({ size }) => size.set ?? []))) await writeOnnxCases(String(set));
  for (const repo of new Set(chosen.flatMap(({ size }) => size.repos ?? []).map(String)))
    await download(repo, DOWNLOADS[repo]);
  if (engines.includes('transformers')) await transformersJs();
  const speech = join(cache, 'speech.wav');
  if (chosen.some(({ task }) => task === 'transcribe') && !existsSync(speech)) {
    const { voice, text } = readJson('tests/llm/fixtures/speech.json').clips.long;
    await run(`espeak-ng -v ${voice} -s 150 -w "${speech}" "${text}"`, { quiet: true });
  }
}

/** @param {Driver} driver @param {Row[]} chosen */
async function describeSetting(driver, chosen) {
  const usesGpu = chosen.some(({ size }) => !size.threads);
  const page = await driver.open(usesGpu ? {} : { size: chosen[0].size }, true);
  return {
    gpu: usesGpu ? await page.evaluate("import('/page/webgpu.mjs').then((m) => m.adapter())") : undefined,
    cpu: cpus()[0]?.model,
    threads: Number(options.threads),
    chromium: driver.browser?.version(),
    flags: chromiumFlags(usesGpu && !options.tiny),
    versions: { weftml: readJson('package.json').version, ...readJson('bench/package.json').dependencies },
  };
}

/** @returns {{ commands: string[], rows: import('./report.mjs').Judged }} */
function earlierRun() {
  const path = join(options.out, 'results.json');
  return options.add && existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : { commands: [], rows: [] };
}

await main(async () => {
  if (options.help) return console.log(USAGE);
  const matching = allRows.filter(({ id }) => !patterns.length || patterns.some((text) => id.match(text)));
  if (options.list) return console.log(matching.map(({ id, title }) => `${id.padEnd(28)}${title}`).join('\n'));
  const engines = options.engines.split(',').filter((engine) => matching.some((row) => row.engines.includes(engine)));
  const chosen = matching.filter((row) => row.engines.some((engine) => engines.includes(engine)));
  if (chosen.length === 0) throw new Error(`No row matches.\n\n${USAGE}`);
  await prepare(chosen, engines);
  if (options.prepare) return;

  const folders = {
    '/dist/*': 'dist',
    '/page/*': 'bench/page',
    '/peers/*': 'bench/node_modules',
    '/scripts/*': 'scripts',
    '/cache/*': '.cache',
  };
  const routes = Object.fromEntries(Object.entries(folders).map(([route, folder]) => [route, join(root, folder)]));
  // Isolation also gives every engine the finer clock.
  const server = await serve({ ...routes, '/': packagePage('<input type="file">'), '/models/*': models }, ISOLATION);
  const driver = new Driver(server.url, { hardware: !options.tiny, seconds: Number(options.limit) });
  const setting = await describeSetting(driver, chosen);
  console.log(`${JSON.stringify(setting.gpu ?? setting.cpu)}, Chromium ${setting.chromium}`);
  const earlier = earlierRun();
  const commands = [...earlier.commands, ['npm run bench --', ...process.argv.slice(2)].join(' ')];
  const results = Object.fromEntries(earlier.rows.map((row) => [row.id, row.results]));
  const save = () => {
    const judged = judge(
      allRows.filter(({ id }) => id in results),
      results,
    );
    mkdirSync(options.out, { recursive: true });
    writeFileSync(join(options.out, 'results.json'), JSON.stringify({ commands, ...setting, rows: judged }, null, 1));
    writeFileSync(join(options.out, 'results.md'), table(judged));
    writeFileSync(join(options.out, 'chart.svg'), chart(judged));
    return judged;
  };
  for (const engine of engines) {
    for (const row of chosen.filter((row) => row.engines.includes(engine))) {
      const start = performance.now();
      const alike = chosen.filter(({ size }) => size.threads === row.size.threads);
      const settings = alike.map(({ id }) => results[id]?.[engine]?.settings).find(Boolean);
      const extra = { profile: options.profile, settings };
      const result = await (NATIVE[engine]?.(row) ?? driver.measure(engine, row, extra));
      results[row.id] = { ...results[row.id], [engine]: result };
      compareWitnesses(results[row.id]);
      const seconds = Math.round((performance.now() - start) / 1000);
      console.log(`${row.id.padEnd(28)}${engine.padEnd(12)}${figure(result, row.unit)}  [${seconds} s]`);
      if (result.profile) console.log(profileTable(result.profile));
      // After every row, so that an interrupted run keeps what it measured.
      save();
    }
    await driver.close();
  }
  server.close();
  console.log(`\n${table(save())}\nWritten to ${options.out}`);
  if (Object.values(results).some((row) => row.weft?.error)) throw new Error('Weft failed a row.');
  // A browser that hung may still be open; Playwright kills it on exit.
  process.exit(0);
});
