// Moves what only ONNX models need out of the wasm, into a module that shares its memory and is fetched on first use.
import { execSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cargoTarget, root, run } from './shell.mjs';

const IS_PART = /^"?<?weftml::(web::|formats::)?onnx::/;
const IS_PART_EXPORT = /^(__wbg_)?onnx/;
/** The compiler merges equal functions under either name, so the name of a shorter one does not say whose it is. */
const LEAST_TELLING_LINES = 100;

/** Of the text format, in which a name with odd characters is quoted. @param {string} text @param {string} before */
function namesIn(text, before = '') {
  return Array.from(text.matchAll(new RegExp(`${before}\\$("[^"]*"|[^\\s()]+)`, 'g')), ([, name]) => name);
}

/** @param {Iterable<string>} starts @param {Map<string, string[]>} edges */
function reachedFrom(starts, edges) {
  const reached = new Set(starts);
  for (const name of reached) for (const next of edges.get(name) ?? []) reached.add(next);
  return reached;
}

/** The functions that only the part's exports reach, and those of the table that lead to the part's own. @param {string} wasm */
function partOf(wasm) {
  const text = execSync(`wasm-dis "${wasm}"`, { cwd: root, encoding: 'latin1', maxBuffer: 2 ** 29 });
  const [header, ...bodies] = text.split(/^ \(func /m);
  const functions = bodies.map((body) => ({ name: namesIn(body.split('\n', 1)[0])[0], body }));
  const callees = new Map(functions.map(({ name, body }) => [name, namesIn(body, '\\(call ')]));
  /** @type {Map<string, string[]>} */
  const callers = new Map(functions.map(({ name }) => [name, []]));
  for (const [name, called] of callees) for (const callee of called) callers.get(callee)?.push(name);

  const own = functions.filter(
    ({ name, body }) => IS_PART.test(name) && body.split('\n').length >= LEAST_TELLING_LINES,
  );
  const leadToOwn = reachedFrom(
    own.map(({ name }) => name),
    callers,
  );
  const table = namesIn(/^ \(elem .*?\(i32\.const \d+\) (.*)/m.exec(header)?.[1] ?? '');
  const exported = Array.from(header.matchAll(/^ \(export "(.*?)" \(func (.*)/gm));
  const roots = exported.flatMap(([, name, target]) => (IS_PART_EXPORT.test(name) ? [] : namesIn(target)));
  const kept = reachedFrom([...roots, ...table.filter((name) => !leadToOwn.has(name))], callees);
  const stray = own.find(({ name }) => kept.has(name));
  if (stray) throw new Error(`An export that is not ONNX's reaches ${stray.name}.`);
  return functions.flatMap(({ name }) => (kept.has(name) ? [] : name.replace(/^"|"$/g, '')));
}

/** Leaves the rest in `wasm`, which must have its names. @param {string} wasm @param {string} part */
export async function split(wasm, part) {
  const list = join(cargoTarget, 'split-functions.txt');
  writeFileSync(list, partOf(wasm).join('\n'));
  await run(`wasm-split "${wasm}" --split-funcs "@${list}" --no-placeholders -o1 "${wasm}" -o2 "${part}"`);
}
