// The peers that run outside the browser: llama.cpp beside the CPU's rows, and PyTorch beside the table of shapes.
import { execFile, spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { summarise } from './report.mjs';
import { syntheticPath } from './synthetic.mjs';

/** @param {import('./rows.mjs').Row} row @returns {Promise<import('./report.mjs').Result>} */
export async function llamaBench({ task, model = '', size: { threads, prompt, tokens } }) {
  const work = task === 'decode' ? ['-p', 0, '-n', tokens] : ['-p', prompt, '-n', 0];
  const flags = ['-m', syntheticPath(model), '-ngl', 0, '-dev', 'none', '-t', threads, '-r', 3, '-o', 'json', ...work];
  const { stdout } = await promisify(execFile)('llama-bench', flags.map(String));
  const [{ samples_ts, build_number }] = JSON.parse(stdout);
  return { ...summarise(samples_ts), note: `native, build ${build_number}` };
}

/** One process for all rows, since PyTorch takes seconds to start. It ends with its input. */
function startPytorch() {
  const python = spawn('python3', [join(import.meta.dirname, 'pytorch.py')], { stdio: ['pipe', 'pipe', 'inherit'] });
  // A failure shows as the end of the answers.
  for (const source of [python, python.stdin]) source.on('error', () => {});
  return { questions: python.stdin, answers: createInterface(python.stdout)[Symbol.asyncIterator]() };
}

/** @type {ReturnType<typeof startPytorch> | undefined} */
let running;

/** @param {import('./rows.mjs').Row} row @returns {Promise<import('./report.mjs').Result>} */
export async function pytorch({ size }) {
  running ??= startPytorch();
  running.questions.write(`${JSON.stringify(size)}\n`);
  const { value, done } = await running.answers.next();
  if (done) return { error: 'python3 gave no answer; it needs PyTorch with CUDA' };
  const { samples, witness } = JSON.parse(value);
  return { ...summarise(samples), witness };
}
