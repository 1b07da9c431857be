// Running programs from the repository's root, with the tools that set-up installed on the PATH.
import { spawn, spawnSync } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { delimiter, join, resolve as resolvePath } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const cache = join(root, '.cache');
export const cargoTarget = resolvePath(root, process.env.CARGO_TARGET_DIR ?? 'target');
export const tools = join(cache, 'tools');

/** Puts a folder first on the PATH of every later command. @param {string} folder */
export function prependPath(folder) {
  process.env.PATH = folder + delimiter + process.env.PATH;
}

for (const prefix of ['cargo', 'wasm-pack', 'binaryen', 'ruff']) prependPath(join(tools, prefix, 'bin'));
prependPath(join(root, 'node_modules', '.bin'));

/** The full path of the first of these programs that is installed. @param {string[]} names */
export function which(...names) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const suffixes = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  const paths = names.flatMap((name) => folders.flatMap((folder) => suffixes.map((end) => join(folder, name + end))));
  return paths.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** What a command prints, or '' if it fails. @param {string} command */
export function output(command) {
  const result = spawnSync(command, { cwd: root, shell: true, encoding: 'utf8' });
  return result.status === 0 ? result.stdout.trim() : '';
}

/**
 * Runs a command line, and rejects if it fails. A quiet command shows its output only then.
 * @param {string} command
 * @param {{ env?: Record<string, string>, quiet?: boolean, cwd?: string }} [options]
 * @returns {Promise<void>}
 */
export function run(command, { env, quiet = false, cwd = root } = {}) {
  console.error(`$ ${command}`);
  const stdio = quiet ? 'pipe' : 'inherit';
  const child = spawn(command, { cwd, shell: true, stdio, env: { ...process.env, ...env } });
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on('data', (text) => {
      printed += text;
    });
  }
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (status) => (status === 0 ? resolve() : reject(new Error(`${printed}\`${command}\` failed`))));
  });
}

/** Runs a script's body, and reports a failure as its message alone. @param {() => Promise<void>} body */
export async function main(body) {
  try {
    await body();
  } catch (error) {
    console.error(`\n${error instanceof Error ? error.message : error}`);
    process.exit(1);
  }
}
