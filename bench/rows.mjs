// The benchmark's table: what is measured, by which engines, and what Weft aims for.
import { cpuRows } from './cpu-rows.mjs';
import { onnxRows } from './onnx-rows.mjs';
import { shapeRows } from './shapes.mjs';
import { bytesPerToken } from './synthetic.mjs';
import { atMost, quicker, rate, share, times, within } from './targets.mjs';
import { MINILM_REPOS, taskRows } from './task-rows.mjs';
import { trainingRows } from './training.mjs';

/** @typedef {import('./targets.mjs').Target} Target */
/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} title
 * @property {string} [family] Of a row in the table of shapes.
 * @property {string} unit
 * @property {string} task The function that each engine's page module exports for it.
 * @property {Record<string, unknown>} size The task's argument.
 * @property {string[]} engines
 * @property {Target[]} targets
 * @property {string} [model] A synthetic model, offered to the page as a local file.
 * @property {number} [coldRuns] Take one sample from each of this many fresh pages.
 */

/**
 * @param {boolean} tiny Sizes that a software adapter gets through, to check the benchmark itself.
 * @param {number} threads For the rows on the CPU.
 * @returns {Row[]}
 */
export function rows(tiny, threads) {
  /** @type {<T>(full: T, small: T) => T} */
  const pick = (full, small) => (tiny ? small : full);
  const [short, long, tokens] = pick([512, 4096, 128], [16, 48, 8]);
  // A sample moves as many bytes as one of the bandwidth ceiling, so that the read-back weighs the same in both.
  const grid = pick({ rows: 16384, width: 4096, repeats: 200 }, { rows: 64, width: 256, repeats: 2 });

  /** @type {(id: string, title: string, unit: string, task: string, size: Row['size'], peers: string[], ...targets: Target[]) => Row} */
  const row = (id, title, unit, task, size, peers, ...targets) => {
    return { id, title, unit, task, size, engines: ['weft', ...peers], targets };
  };
  /** @type {(task: string, title: string, unit: string) => Row} */
  const ceiling = (task, title, unit) => ({ ...row(task, title, unit, task, { tiny }, []), engines: ['webgpu'] });
  /** @type {(model: string, context: number, base: Row) => Row} */
  const on = (model, context, base) => ({
    ...base,
    model: pick(model, `tiny-${model.split('-')[1]}`),
    size: { prompt: 8, tokens, context: pick(context, 128), ...base.size },
  });
  /** @type {(id: string, title: string, size: Row['size'], peers: string[], ...targets: Target[]) => Row} */
  const decode = (id, title, size, peers, ...targets) => row(id, title, 'tok/s', 'decode', size, peers, ...targets);
  /** @type {(prompt: number, id: string, ...targets: Target[]) => Row} */
  const prefill = (prompt, id, ...targets) =>
    row(id, `1B prefill of ${prompt}`, 'tok/s', 'prefill', { prompt }, ['wllama'], ...targets);
  /** @type {(name: string, title: string, size: Row['size'], ...targets: Target[]) => Row} */
  const matmul = (name, title, size, ...targets) =>
    row(
      `matmul-${name}`,
      title,
      'TFLOP/s',
      'matmul',
      { batch: 1, dtype: 'f32', chain: pick(10, 2), repeats: 1, ...size },
      ['onnxruntime', 'jax'],
      ...targets,
    );
  /** @type {(task: string, title: string) => Row} */
  const stream = (task, title) =>
    row(`stream-${task}`, `${title}, 256 MB`, 'GB/s', task, grid, [], share(0.7, 'bandwidth', 'webgpu'));
  /** @type {(name: string, rows: number, width: number) => Row} */
  const argsort = (name, rows, width) =>
    row(
      `argsort-${name}`,
      `argsort of ${rows} × ${width}`,
      'ms',
      'argsort',
      { rows, width, repeats: pick(20, 1) },
      ['jax'],
      quicker(5, 'jax'),
    );
  /** @type {(batch: number) => Row} */
  const conv = (batch) =>
    row(
      `conv-${batch}`,
      `ResNet-18's convolutions, batch ${batch}`,
      'ms',
      'conv',
      { batch: pick(batch, 1), tiny, repeats: pick(10, 1) },
      ['onnxruntime'],
      quicker(1, 'onnxruntime'),
    );
  /** @type {(id: string, title: string, unit: string, task: string, target: Target) => Row} */
  const firstVisit = (id, title, unit, task, target) => ({
    ...row(id, title, unit, task, { firstVisit: true }, [], target),
    coldRuns: pick(3, 1),
  });
  /** @type {(tokens: number, ...targets: Target[]) => Row} */
  const fewRows = (tokens, ...targets) => {
    const size = {
      tokens,
      ...pick({ outputs: 14336, width: 4096, repeats: 50 }, { outputs: 64, width: 64, repeats: 1 }),
    };
    return row(`linear-${tokens}`, `q4_0 linear, ${tokens} × 4096 to 14336`, 'µs', 'fewRows', size, [], ...targets);
  };
  /** @type {(length: number, ms: number) => Row} */
  const prompt = (length, ms) =>
    row(`prompt-${length}`, `1B prompt of ${length}, to its token`, 'ms', 'prompt', { prompt: length }, [], within(ms));
  /** @type {(target: Target) => Row} */
  const mixture = (target) =>
    on('mixture-q4_k_m', 1024, {
      ...prefill(short, 'prefill-mixture', target),
      title: `Prefill of ${short} with 8 of 64 experts`,
      engines: ['weft'],
    });
  /** @type {(base: Row) => Row} */
  const withMatrices = (base) => ({
    ...base,
    id: `matrices-${base.id}`,
    title: `${base.title}, with subgroup matrices (needs a browser flag)`,
    size: { ...base.size, matrices: true },
    engines: ['weft'],
  });
  const greedy = 'decode-greedy';
  // One chain of these is over sooner than a read-back.
  const brief = { chain: pick(50, 2), repeats: pick(10, 1) };
  const ahead = [times(1, 'onnxruntime'), times(1, 'jax')];

  return [
    ceiling('bandwidth', 'Ceiling: read bandwidth', 'GB/s'),
    ceiling('arithmetic', 'Ceiling: f32 multiply-adds', 'TFLOP/s'),
    ceiling('dispatch', 'Ceiling: one dependent dispatch', 'µs'),
    ceiling('roundTrip', 'Ceiling: submit and read back', 'ms'),
    ...[
      decode(greedy, '1B decode, greedy', {}, ['wllama'], times(15, 'wllama'), rate(1150)),
      decode('decode-sampled', '1B decode, top-k 40 and top-p 0.95', { sampled: true }, [], share(0.85, greedy)),
      prefill(short, 'prefill-short', times(8, 'wllama'), rate(20000)),
      prompt(8, 3),
      prompt(32, 4),
      prompt(100, 8),
      prefill(long, 'prefill-long', share(0.7, 'prefill-short')),
      decode('decode-long', `1B decode after ${long} tokens`, { prompt: long }, [], share(0.7, greedy)),
      row('memory', '1B GPU bytes, of 1.1 × file + KV cache + 128 MB', 'share', 'memory', {}, [], {
        text: 'within budget',
        least: 1,
        ratio: (get, row) => 1 / get(row),
      }),
      row('decode-js', '1B decode written in JavaScript', 'tok/s', 'decodeInJs', {}, [], share(0.8, greedy)),
      decode('decode-portable', '1B decode, no features, default limits', { portable: true }, [], share(0.7, greedy)),
      {
        ...row(
          'first-token',
          '1B from a local file to the first token',
          'ms',
          'firstToken',
          {},
          ['wllama'],
          quicker(2, 'wllama'),
        ),
        coldRuns: pick(3, 1),
      },
      firstVisit('first-visit', '1B to the first token, no shader cached', 'ms', 'firstToken', within(2000)),
      firstVisit('first-answer', '1B first answer, no shader cached', 'tok/s', 'firstAnswer', share(0.8, greedy)),
    ].map((base) => on('1b-q4_k_m', 4352, base)),
    on(
      '1b-q4_k_m',
      1024,
      row('parallel', '1B, 16 answers at once', 'tok/s', 'together', { parallel: 16 }, [], rate(5000)),
    ),
    mixture(share(0.5, 'prefill-short')),
    ...pick(
      [
        on('1b-q4_k_m', 4352, prefill(short, 'prefill-short', rate(40000))),
        on('1b-q4_k_m', 4352, prefill(long, 'prefill-long')),
        on('1b-q4_k_m', 4352, prompt(32, 4)),
        on('1b-q4_k_m', 4352, prompt(100, 8)),
        mixture(share(0.5, 'matrices-prefill-short')),
        matmul('f16', 'f16 matmul 4096³', { n: 4096, dtype: 'f16' }),
      ].map(withMatrices),
      [],
    ),
    ...Object.entries({ records: 'JSON records', text: 'JSON strings', pattern: 'a pattern' }).map(([format, title]) =>
      on(
        '1b-q4_k_m',
        2048,
        row(`format-${format}`, `1B decode of ${title}`, 'tok/s', 'structured', { format }, [], rate(400)),
      ),
    ),
    fewRows(1),
    fewRows(8, atMost(1.5, 'linear-1')),
    fewRows(16, atMost(2, 'linear-1')),
    fewRows(32, atMost(3, 'linear-1')),
    ...['1b-q4_0', '1b-q8_0', '1b-f16', '3b-q4_k_m', '8b-q4_k_m', '135m-q8_0'].map((model) => {
      const title = `${model.toUpperCase().replace('-', ' ')} decode`;
      return on(
        model,
        2048,
        decode(
          `model-${model}`,
          title,
          { peerTokens: Math.min(tokens, 32) },
          ['wllama'],
          times(model.startsWith('135m') ? 12 : 6, 'wllama'),
          ...(model.startsWith('8b') ? [rate(350)] : []),
        ),
      );
    }),
    ...['qwen35', 'gemma4', 'lfm2'].map((family) => {
      const model = `${family}-q4_k_m`;
      const bandwidth = {
        text: "70% of the 1B's GB/s",
        least: 0.7,
        /** @type {(get: (id: string) => number, id: string) => number} */
        ratio: (get, id) => (get(id) * bytesPerToken(model)) / (get(greedy) * bytesPerToken('1b-q4_k_m')),
      };
      const size = { peerTokens: Math.min(tokens, 32) };
      return on(
        model,
        2048,
        decode(`model-${family}`, `${family} decode`, size, ['wllama'], times(10, 'wllama'), bandwidth),
      );
    }),
    matmul('f32', 'f32 matmul 4096³', { n: pick(4096, 128) }, times(1.5, 'onnxruntime')),
    matmul('f16', 'f16 matmul 4096³', { n: pick(4096, 128), dtype: 'f16' }, times(1.25, 'onnxruntime')),
    matmul('1000', 'f32 matmul 1000³', { n: pick(1000, 50), ...brief }, ...ahead),
    matmul('batch', 'f32 matmul, 1024 of 64³', { n: pick(64, 16), batch: pick(1024, 4), ...brief }, ...ahead),
    stream('elementwise', 'Elementwise chain'),
    stream('setRows', 'setRows'),
    stream('softmax', 'softmax'),
    stream('rmsNorm', 'RMS norm'),
    stream('countEqual', 'countEqual'),
    argsort('rows', pick(1024, 4), pick(2048, 64)),
    argsort('wide', 1, pick(131072, 4096)),
    conv(1),
    conv(16),
    row(
      'embed',
      'all-MiniLM-L6-v2, 32 texts of 128 tokens',
      'ms',
      'embed',
      { texts: pick(32, 2), tokens: pick(128, 6), repos: MINILM_REPOS },
      ['onnxruntime'],
      quicker(1, 'onnxruntime'),
    ),
    ...[1000, 10000, 100000].map((nodes) =>
      row(`graph-${nodes}`, `Build and compile a chain of ${nodes} ops`, 'ms', 'longChain', { nodes }, []),
    ),
    row('call-op', 'One lazy op, on the CPU', 'µs', 'opCall', {}, []),
    row('call-compiled', 'One compiled call of one dispatch', 'µs', 'compiledCall', { repeats: pick(2000, 200) }, []),
    ...taskRows(tiny),
    ...trainingRows(tiny),
    ...pick(shapeRows(), []),
    ...cpuRows(tiny, threads),
    ...onnxRows(tiny, threads),
  ];
}
