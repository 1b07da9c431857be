// Moves what only ONNX models need out of the wasm, into a module that shares its memory and is fetched on first use.
import { execSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cargoTarget, root, run } from './shell.mjs';

const IS_PART = /weftml::(web::|formats::)?onnx::/;
const IS_PART_EXPORT = /^(__wbg_)?onnx/;
/** The section of the text format that lists the functions which can be called through the table. */
const TABLE = /^ \(elem .*?\(i32\.const \d+\) (.*)\)$/m;

/** @param {string} wasm */
function callGraph(wasm) {
  const text = execSync(`wasm-dis "${wasm}"`, { cwd: root, encoding: 'latin1', maxBuffer: 2 ** 30 });
  const names = (/** @type {string} */ code, /** @type {RegExp} */ pattern) =>
    Array.from(code.matchAll(pattern), (match) => match[1]);
  const [header, ...bodies] = text.split(/^ \(func /m);
  const NAME = /\$("[^"]*"|[^\s()]+)/g;
  return {
    callees: new Map(
      bodies.map((body) => [
        names(body.slice(0, body.indexOf('\n')), NAME)[0],
        names(body, /\(call \$("[^"]*"|[^\s()]+)/g),
      ]),
    ),
    indirect: names(TABLE.exec(header)?.[1] ?? '', NAME),
    exported: Array.from(header.matchAll(/^ \(export "(.*?)" \(func \$(.*)\)\)$/gm), ([, name, target]) => ({
      name,
      target,
    })),
  };
}

/**
 * The functions that the rest of the program cannot reach. The compiler merges equal functions, so a name alone does
 * not say whose one is: a function of the table goes only while it calls one of the part's that the rest does not reach.
 * @param {ReturnType<typeof callGraph>} graph
 */
function partOf({ callees, indirect, exported }) {
  const kept = new Set(exported.filter(({ name }) => !IS_PART_EXPORT.test(name)).map(({ target }) => target));
  for (let before = -1; kept.size > before; ) {
    before = kept.size;
    for (const name of kept) for (const callee of callees.get(name) ?? []) kept.add(callee);
    if (kept.size > before) continue;
    const isOwn = (/** @type {string} */ name) => IS_PART.test(name) && !kept.has(name);
    for (const name of indirect) if (!callees.get(name)?.some(isOwn)) kept.add(name);
  }
  return [...callees.keys()].filter((name) => !kept.has(name));
}

/** Leaves the rest in `wasm`, which must have its names. @param {string} wasm @param {string} part */
export async function split(wasm, part) {
  const list = join(cargoTarget, 'split-functions.txt');
  const plain = (/** @type {string} */ name) => name.replace(/^"|"$/g, '');
  writeFileSync(list, partOf(callGraph(wasm)).map(plain).join('\n'));
  await run(`wasm-split "${wasm}" --split-funcs "@${list}" --no-placeholders -o1 "${wasm}" -o2 "${part}"`);
}
