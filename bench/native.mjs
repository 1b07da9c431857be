// Native llama.cpp on the same cores, as the ceiling of the CPU's rows.
import { execFile } from 'node:child_process';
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
