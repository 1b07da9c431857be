// The tarball, installed outside the checkout, in each kind of app. None of them has any configuration.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import * as vite from 'vite';
import webpack from 'webpack';
import * as onnx from '../../bench/page/onnx.mjs';
import { writeSyntheticModel } from '../../bench/synthetic.mjs';
import { ISOLATION } from '../../scripts/lib/server.mjs';
import { isolated, longTest, root, sendFile, useBrowser } from '../browser/harness.mjs';
import { spoken, expected as transcripts, whisper } from '../speech/support.mjs';

const app = mkdtempSync(join(tmpdir(), 'weft-app-'));
const dist = join(app, 'node_modules/weftml/dist');
const write = (name, text) => writeFileSync(join(app, name), text);
const shell = (command, cwd = app) => execSync(command, { cwd, encoding: 'utf8' });
const fromFolder = (folder) => (request, response, rest) =>
  sendFile(request, response, join(folder, rest.replace(/(^|\/)$/, '$1index.html')));
const withHeader = (name, value) => (request, response, rest) =>
  sendFile(request, response.setHeader(name, value), join(app, rest));

const browser = useBrowser({
  routes: {
    '/app/*': fromFolder(app),
    '/sub/path/*': fromFolder(join(app, 'vite')),
    '/strict/*': withHeader('Content-Security-Policy', "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'"),
    '/stricter/*': withHeader('Content-Security-Policy', "default-src 'self'"),
    '/anywhere/*': withHeader('Access-Control-Allow-Origin', '*'),
  },
});

before(() => {
  cpSync(join(root, 'tests/package/app'), app, { recursive: true });
  write('package.json', '{ "private": true, "type": "module" }');
  const [{ filename }] = JSON.parse(shell(`npm pack --ignore-scripts --json --pack-destination "${app}"`, root));
  shell(`npm install --prefer-offline --no-audit --no-fund --loglevel=error ./${filename}`);
  writeSyntheticModel('tiny-f16', join(app, 'tiny.gguf'));
  const [inputs, outputs] = ['x', 'y'].map((name) => [onnx.port(name, 'f32', [1])]);
  write('negate.onnx', onnx.model({ nodes: [onnx.node('Neg', ['x'], 'y')], inputs, outputs }));
  // With no bundler, the package's files are imported by path.
  const byPath = readFileSync(join(app, 'work.js'), 'utf8')
    .replace("'weftml'", "'weftml/index'")
    .replace(/'weftml\/(\w+)'/g, "'./node_modules/weftml/dist/$1.js'");
  write('plain.js', `${byPath}\nglobalThis.work = work;`);
  write('plain.html', '<script type="module" src="plain.js"></script>');
});
after(() => rmSync(app, { recursive: true }));

/** Adds the headers of isolation to every answer of the server, for as long as `work` takes. */
async function whileIsolated(work) {
  const { routes } = browser.server;
  const plain = { ...routes };
  for (const key of ['/app/*', '/sub/path/*', '/strict/*']) routes[key] = isolated(plain[key]);
  await work().finally(() => Object.assign(routes, plain));
}

async function runApp(path, body = (url) => globalThis.work(url)) {
  return browser.run(body, `${browser.server.url}/anywhere/tiny.gguf`, { path });
}

async function assertRuns(path, body, isIsolated) {
  const { gpu, cpu } = await runApp(path, body);
  assert.deepEqual([gpu.graph, cpu.graph, gpu.tokens.length, cpu.tokens], [[3, 6, -7], [3, 6, -7], 1, gpu.tokens]);
  assert.equal(cpu.threads > 1, isIsolated && availableParallelism() > 1);
}

async function assertWorks(path, body) {
  await assertRuns(path, body, false);
  await whileIsolated(() => assertRuns(path, body, true));
}

test('a plain module script under a strict CSP', () => assertWorks('/strict/plain.html'));

test('a CSP that forbids WebAssembly is named', () =>
  assert.rejects(runApp('/stricter/plain.html'), /add 'wasm-unsafe-eval'/));

longTest('a module worker', () => {
  write(
    'worker.js',
    "import { work } from './plain.js'; onmessage = ({ data }) => work(data).catch(String).then(postMessage);",
  );
  return assertWorks('/app/plain.html', (url) => {
    const worker = new Worker('worker.js', { type: 'module' });
    worker.postMessage(url);
    return new Promise((resolve) => worker.addEventListener('message', ({ data }) => resolve(data)));
  });
});

longTest('Vite dev', async (context) => {
  for (const headers of [undefined, ISOLATION]) {
    const server = await vite.createServer({ root: app, logLevel: 'error', server: { host: '127.0.0.1', headers } });
    context.after(() => server.close());
    await server.listen();
    await assertRuns(server.resolvedUrls.local[0], undefined, headers === ISOLATION);
  }
});

test('a Vite build under a sub-path', async () => {
  await vite.build({ root: app, base: '/sub/path/', logLevel: 'error', build: { outDir: 'vite' } });
  await assertWorks('/sub/path/');
});

test('webpack', async () => {
  const stats = await promisify(webpack)({
    mode: 'production',
    context: app,
    entry: './main.js',
    output: { path: join(app, 'webpack') },
  });
  assert.deepEqual(stats.toJson().errors, []);
  write('webpack/index.html', '<script src="main.js"></script>');
  await assertWorks('/app/webpack/');
});

longTest('the other entry points run, in Node and from a Vite build', async () => {
  const sources = { chat: join(app, 'tiny.gguf'), whisper: await whisper('tiny'), clip: join(app, 'clip.wav') };
  const wanted = [2.5, 'true', transcripts.tiny.English[0][0]];
  write('clip.wav', spoken('English'));
  write('node.js', `import './entries.js'; console.log(JSON.stringify(await useEntries(${JSON.stringify(sources)})));`);
  assert.deepEqual(JSON.parse(shell('node node.js')), wanted);
  write('entries.html', '<script type="module" src="./entries.js"></script>');
  const build = { outDir: 'built', rolldownOptions: { input: join(app, 'entries.html') } };
  await vite.build({ root: app, base: './', logLevel: 'error', build });
  const served = { chat: '/app/tiny.gguf', whisper: '/models/openai/whisper-tiny', clip: '/app/clip.wav' };
  assert.deepEqual(await browser.run((urls) => useEntries(urls), served, { path: '/app/built/entries.html' }), wanted);
});

test('importing in Node has no side effects', () => {
  write(
    'server.js',
    `const names = () => Reflect.ownKeys(globalThis).length;
    globalThis.fetch = () => process.exit(1);
    const before = names();
    const [{ createRuntime }] = [await import('weftml'), await import('weftml/llm'), await import('weftml/onnx')];
    for (const name of ['optim', 'openai', 'speech']) await import('weftml/' + name);
    console.log(names() - before, await createRuntime().catch((error) => error.code));`,
  );
  assert.equal(shell('node --no-warnings server.js').trim(), '0 no-webgpu');
});

test('the types check in a strict app', () => {
  write(
    'typed.ts',
    `import { createRuntime, type Tensor } from 'weftml';
    import { loadModel } from 'weftml/llm';
    import { InferenceSession, loadOnnx, Tensor as OnnxTensor } from 'weftml/onnx';
    import { adamW } from 'weftml/optim';
    using rt = await createRuntime();
    const x = rt.tensor([1, 2]);
    const read: [Float32Array, Int32Array, Uint8Array, Int8Array] = await Promise.all([
      x.exp().read(), x.argmax().read(), x.gt(1).read(), x.cast('i8').reshape([2, 1]).read(),
    ]);
    // @ts-expect-error
    const indices: Float32Array = await x.topK(1).indices.read();
    const { value, grad } = rt.valueAndGrad((p: { x: Tensor }, k: number) => p.x.sum().mul(k))({ x }, 2);
    adamW({ x: grad.x }).step(grad, { lr: await value.item() });
    const layer = rt.compile((x, scale) => ({ y: x.matmul(x).mul(scale) }));
    const y: Tensor = layer(rt.ones([2, 2]), 0.5).y;
    // @ts-expect-error
    y.rmsNorm(undefined, { epsilon: 1 });
    // @ts-expect-error
    layer('text');
    const options: InferenceSession.SessionOptions = { executionProviders: ['webgpu'] };
    const fetched: OnnxTensor = (await (await InferenceSession.create('a.onnx', options)).run({})).y;
    const made: Tensor = (await (await loadOnnx(rt, 'a.onnx'))({ x })).y;
    for await (const { text } of (await loadModel('model.gguf')).generate('a')) text.trim();`,
  );
  shell('tsc --noEmit --strict --module nodenext --target es2022 typed.ts');
});

/** A module of dist/ and those that it imports statically. */
function filesOf(name, found = new Set()) {
  found.add(name);
  for (const [, next] of readFileSync(join(dist, name), 'utf8').matchAll(/(?:from|import)"\.\/(.+?)"/g))
    filesOf(next, found);
  return found;
}

test('the download stays within its budget', (context) => {
  const kilobytes = (...names) =>
    names.reduce((sum, name) => sum + gzipSync(readFileSync(join(dist, name))).length, 0) / 1000;
  const scripts = readdirSync(dist).filter((name) => name.endsWith('.js') && name !== 'cpu.js');
  const sizeOf = (...entries) => kilobytes('weft.wasm', ...new Set(entries.flatMap((entry) => [...filesOf(entry)])));
  const [tensors, llm] = [sizeOf('index.js'), sizeOf('index.js', 'llm.js', 'worker.js')];
  const [cpu, onnx] = [kilobytes('cpu.js', 'cpu-backend.wasm', 'cpu-relaxed.wasm'), kilobytes('onnx.js', 'onnx.wasm')];
  const [all, senses, grammar] = [
    kilobytes('weft.wasm', 'onnx.wasm', 'senses.wasm', ...scripts),
    kilobytes('senses.wasm'),
    kilobytes('grammar.wasm'),
  ];
  context.diagnostic(`gzipped KB: weftml ${tensors}, with weftml/llm ${llm}, with every entry point ${all}`);
  context.diagnostic(
    `of that for ONNX ${onnx}, for pictures and sound ${senses}; more for the CPU ${cpu}, for grammars ${grammar}`,
  );
  assert.ok(llm <= 650 && all <= 800);
});

test('a tensor-only app does not load the tokenizer', () => {
  const hasTokenizer = (entry) =>
    [...filesOf(entry)].some((name) => readFileSync(join(dist, name), 'utf8').includes('ByteLevel'));
  assert.deepEqual([hasTokenizer('index.js'), hasTokenizer('llm.js')], [false, true]);
});
