// Moves what only some apps need out of the wasm, into modules that share its memory and are fetched on first use.
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cargoTarget, root, run } from './shell.mjs';

/** For each part's file, the Rust modules that are its own, and the exports that are called only once it is loaded. */
export const PARTS = {
  'onnx.wasm': { own: /^"?<?weftml::(web::|formats::)?onnx::/, exports: /^(__wbg_)?onnx/ },
  'cpu-backend.wasm': { own: /^"?<?weftml::backend::cpu::/, exports: /^session_onCpu/ },
  'senses.wasm': {
    own: /^"?<?weftml::models::(whisper::|vision::(gemma|qwen|siglip)::|smolvlm::(vision|Tiler))/,
    exports: /^(__wbg_)?(pictureencoding|textgenerator_(start|add)Picture)/,
  },
};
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

/** @param {string} wasm */
function callGraph(wasm) {
  const text = execSync(`wasm-dis "${wasm}"`, { cwd: root, encoding: 'latin1', maxBuffer: 2 ** 29 });
  const [header, ...bodies] = text.split(/^ \(func /m);
  const functions = bodies.map((body) => ({ name: namesIn(body.split('\n', 1)[0])[0], body }));
  const callees = new Map(functions.map(({ name, body }) => [name, namesIn(body, '\\(call ')]));
  /** @type {Map<string, string[]>} */
  const callers = new Map(functions.map(({ name }) => [name, []]));
  for (const [name, called] of callees) for (const callee of called) callers.get(callee)?.push(name);
  return {
    callees,
    callers,
    telling: functions.flatMap(({ name, body }) => (body.split('\n').length >= LEAST_TELLING_LINES ? name : [])),
    importCount: header.match(/^ \(import .*\(func /gm)?.length,
    table: namesIn(/^ \(elem .*?\(i32\.const \d+\) (.*)/m.exec(header)?.[1] ?? ''),
    exported: Array.from(header.matchAll(/^ \(export "(.*?)" \(func (.*)/gm)),
  };
}

/**
 * The functions that only the part's exports reach, and those of the table that lead to the part's own.
 * @param {ReturnType<typeof callGraph>} graph @param {{ own: RegExp, exports: RegExp }} part
 */
function functionsOf({ callees, callers, telling, table, exported }, part) {
  const own = telling.filter((name) => part.own.test(name));
  const leadToOwn = reachedFrom(own, callers);
  const roots = exported.flatMap(([, name, target]) => (part.exports.test(name) ? [] : namesIn(target)));
  const kept = reachedFrom([...roots, ...table.filter((name) => !leadToOwn.has(name))], callees);
  const stray = own.find((name) => kept.has(name));
  if (stray) throw new Error(`An export that is not of its part reaches ${stray}.`);
  return [...callees.keys()].flatMap((name) => (kept.has(name) ? [] : name.replace(/^"|"$/g, '')));
}

/** Leaves the rest in `wasm`, which must have its names, and writes the parts beside it. @param {string} wasm */
export async function split(wasm) {
  const [graph, list] = [callGraph(wasm), join(cargoTarget, 'split-functions.txt')];
  // Kept names would make long exports. So a split drops them, and the next knows each function by its place.
  let nameNow = (/** @type {string} */ name) => name;
  for (const [file, part] of Object.entries(PARTS)) {
    writeFileSync(list, functionsOf(graph, part).map(nameNow).join('\n'));
    const outputs = `-o1 "${wasm}" -o2 "${join(wasm, '..', file)}"`;
    await run(`wasm-split "${wasm}" --split-funcs "@${list}" --no-placeholders --symbolmap ${outputs}`);
    const left = readFileSync(join(root, `${wasm}.symbols`), 'latin1')
      .split('\n')
      .slice(graph.importCount);
    const [places, nameBefore] = [new Map(left.map((line, place) => [line.replace(/^\d+:/, ''), place])), nameNow];
    nameNow = (name) => String(places.get(nameBefore(name)));
  }
}
