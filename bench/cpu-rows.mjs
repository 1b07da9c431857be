// The rows of the CPU back end. A size with `threads` asks every engine to compute on that many threads of the CPU.
import { availableParallelism } from 'node:os';
import { quicker, share, times } from './targets.mjs';
import { MINILM_REPOS } from './task-rows.mjs';

/** @typedef {import('./rows.mjs').Row} Row */

/** The row that shows how decoding scales needs a machine with this many cores. */
const MANY_THREADS = 8;

/** @param {boolean} tiny @param {number} threads @returns {Row[]} */
export function cpuRows(tiny, threads) {
  /** @type {<T>(full: T, small: T) => T} */
  const pick = (full, small) => (tiny ? small : full);

  /** @type {(model: string, task: 'decode' | 'prefill') => Row} */
  const chat = (model, task) => ({
    id: `cpu-${task}-${model}`,
    title: `${model.toUpperCase().replace('-', ' ')} ${task} on the CPU`,
    unit: 'tok/s',
    task,
    model: pick(model, `tiny-${model.split('-')[1]}`),
    size: { threads, context: 512, tokens: pick(32, 8), prompt: task === 'decode' ? 8 : pick(128, 16) },
    engines: ['weft', 'wllama', 'llama.cpp'],
    targets: [times(2, 'wllama')],
  });
  /** @type {(count: number, ...targets: Row['targets']) => Row} */
  const decodeOn = (count, ...targets) => {
    const base = chat('1b-q4_k_m', 'decode');
    const title = `${base.title}, ${count} ${count === 1 ? 'thread' : 'threads'}`;
    const size = { ...base.size, threads: count };
    return { ...base, id: `cpu-threads-${count}`, title, size, engines: ['weft'], targets };
  };
  /** @type {(task: string, title: string, unit: string, size: Row['size']) => Row} */
  const floats = (task, title, unit, size) => ({
    id: `cpu-${task}`,
    title: `${title} on the CPU`,
    unit,
    task,
    size: { threads, ...size },
    engines: ['weft', 'onnxruntime'],
    targets: [(unit === 'ms' ? quicker : times)(1, 'onnxruntime')],
  });

  return [
    ...['1b-q4_k_m', '1b-q4_0', '135m-q8_0'].flatMap((model) => [chat(model, 'decode'), chat(model, 'prefill')]),
    decodeOn(1),
    ...(availableParallelism() >= MANY_THREADS ? [decodeOn(MANY_THREADS, share(4, 'cpu-threads-1'))] : []),
    floats('matmul', 'f32 matmul 1024³', 'TFLOP/s', {
      n: pick(1024, 64),
      batch: 1,
      dtype: 'f32',
      chain: 2,
      repeats: 1,
    }),
    floats('resnet', 'ResNet-18, one picture', 'ms', { tiny }),
    floats('embed', 'all-MiniLM-L6-v2, 8 texts of 128 tokens', 'ms', {
      texts: pick(8, 2),
      tokens: pick(128, 6),
      repos: MINILM_REPOS,
    }),
  ];
}
