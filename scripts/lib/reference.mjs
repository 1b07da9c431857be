// Writes the API reference from the built package's types. TypeDoc cannot read those of TypeScript 7.
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { parseAst } from 'rolldown/parseAst';
import { root } from './shell.mjs';

/** @type {{ name: string, exports: Record<string, { types?: string }> }} */
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

/** For each name that an app imports, its file in `dist/types`. */
export const ENTRY_POINTS = new Map(
  Object.entries(manifest.exports).flatMap(([path, { types }]) =>
    types ? [[posix.join(manifest.name, path), posix.relative('dist/types', types)]] : [],
  ),
);

const INTRODUCTION = `# API reference

Generated from the package's types. The ops of \`Tensor\` and \`Runtime\` and their options are in [Ops](ops.md). \`weftml/onnx\` also
exports \`InferenceSession\`, \`Tensor\` and \`env\` of onnxruntime-common, [as onnxruntime-web does](onnx.md). A type that is marked
as not exported only helps to read the others.
`;

/** A file's declarations with their comments, and the file that each name which it takes comes from. @param {string} file */
function parse(file) {
  const text = readFileSync(join(root, 'dist/types', file), 'utf8');
  const [declared, taken] = /** @type {Map<string, string>[]} */ ([new Map(), new Map()]);
  let end = 0;
  for (const statement of parseAst(text, { lang: 'dts' }).body) {
    const node = ('declaration' in statement && statement.declaration) || statement;
    const name = 'id' in node && node.id && 'name' in node.id && node.id.name;
    const source = text
      .slice(end, statement.end)
      .replace(/^\/\/\/.*/gm, '')
      .replace(/^(export )?(declare )?/gm, '');
    if (name)
      declared.set(
        name,
        `${declared.get(name) ?? ''}${source.trim().replace(/^ +/gm, (indent) => indent.slice(indent.length / 2))}\n`,
      );
    end = statement.end;
    if (!('source' in statement) || !statement.source?.value.startsWith('.')) continue;
    const from = posix.join(file, '..', statement.source.value.replace(/\.js$/, '.d.ts'));
    const names =
      'specifiers' in statement
        ? statement.specifiers.map(({ local }) => ('name' in local ? local.name : ''))
        : parse(from).declared.keys();
    if (!from.startsWith('ops/')) for (const each of names) taken.set(each, from);
  }
  return { declared, taken };
}

/** @param {string} file @param {string} name @returns {{ name: string, file: string, text: string }[]} */
function find(file, name) {
  const { declared, taken } = parse(file);
  const [text, from] = [declared.get(name), taken.get(name)];
  if (text) return [{ name, file, text }];
  return from ? find(from, name) : [];
}

export function apiReference() {
  const exported = new Map(
    [...ENTRY_POINTS].map(([entry, file]) => [
      entry,
      [...parse(file).taken.keys(), ...parse(file).declared.keys()].flatMap((name) => find(file, name)),
    ]),
  );
  const [known, shown] = [new Set([...exported.values()].flat().map(({ text }) => text)), new Set()];
  const sections = [...exported].map(([entry, own]) => {
    const items = own
      .filter(({ text }) => !shown.has(text) && shown.add(text))
      .sort((a, b) => a.name.localeCompare(b.name, 'en'));
    const publicCount = items.length;
    for (const { file, text } of items) {
      const named = new Set(text.replace(/\/\*\*.*?\*\//gs, '').match(/\b[A-Z]\w+/g));
      items.push(
        ...[...named].flatMap((name) => find(file, name)).filter(({ text }) => !known.has(text) && known.add(text)),
      );
    }
    const blocks = items.map(
      ({ name, text }, nth) =>
        `\n### ${name}${nth < publicCount ? '' : ' (not exported)'}\n\n\`\`\`ts\n${text}\`\`\`\n`,
    );
    return `\n## ${entry}\n${blocks.join('')}`;
  });
  return INTRODUCTION + sections.join('');
}
