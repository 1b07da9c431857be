// Rewrites llama.cpp's GBNF as Lark, which the engine reads.
import { describe, invalid } from '../../check.js';

const TOKEN = /#.*|"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|\{[\d,\s]*\}|[\w-]+(?:\s*::=)?|\S/g;
const NAME = /^[\w-]+$/;

export function isGbnf(grammar: string): boolean {
  return /^\s*[\w-]+\s*::=/m.test(grammar);
}

/** Both escape alike, but the engine reserves more signs. */
function asPattern(text: string, reserved: RegExp): string {
  const coded = (sign: string) => `\\u{${sign.codePointAt(0)?.toString(16)}}`;
  return text.replace(new RegExp(String.raw`\\([^A-Za-z])|\\.|(${reserved.source})`, 'gu'), (all, escaped, sign) =>
    (escaped ?? sign) ? coded(escaped ?? sign) : all,
  );
}

export function larkFromGbnf(grammar: string, what: string): string {
  const rules = new Map<string, string[]>();
  let body: string[] = [];
  for (const token of grammar.match(TOKEN) ?? []) {
    if (token.endsWith('::=')) body = rules.set(token.slice(0, -3).trim(), []).get(token.slice(0, -3).trim()) ?? [];
    else if (token[0] !== '#') body.push(token);
  }
  const missing = ['root', ...[...rules.values()].flat()].find((token) => NAME.test(token) && !rules.has(token));
  if (missing) throw invalid(`${what} has no rule ${describe(missing)}`);

  // A rule with no recursion becomes one of the lexer's, which is far quicker than the parser.
  const [names, regular] = [[...rules.keys()], new Set<string>()];
  for (let known = -1; known < regular.size; ) {
    known = regular.size;
    for (const [name, tokens] of rules) if (tokens.every((it) => !NAME.test(it) || regular.has(it))) regular.add(name);
  }
  const places = new Map(names.map((name, place) => [name, place]));
  const lark = (token: string): string => {
    if (NAME.test(token)) return `${regular.has(token) ? 'R' : 'r'}${places.get(token)}`;
    if (token.length > 2 && token[0] === '"') return `/${asPattern(token.slice(1, -1), /[^\w]/)}/`;
    if (token.length > 2 && token[0] === '[') return `/[${asPattern(token.slice(1), /[[&~/\n\r]/)}/`;
    return token === '.' ? '/(?s:.)/' : token;
  };
  const lines = Array.from(rules, ([name, tokens]) => `${lark(name)}: ${tokens.map(lark).join(' ')}`);
  return [`start: ${lark('root')}`, ...lines].join('\n');
}
