// Turns a snapshot of the public types into a program that uses all of it, one use a line. The program reaches today's
// types only through the package's entry points, so their files and internal names are free to change.

const ENTRY_POINTS = { 'index.d.ts': 'weft', 'llm/index.d.ts': 'llm' };

/** Names that mean today's type wherever the snapshot uses them: a program gets their instances only from the package. */
const CURRENT = { Tensor: 'weft', Runtime: 'weft', WeftError: 'weft', Model: 'llm' };

/** Types that a program receives: they may gain fields, and must not widen. It writes the others, which must not narrow. */
const RESULTS =
  `BindingSummary CachedModel Chunk DispatchSummary DispatchTime MetadataValue ModelInfo PlanSummary Progress
  RuntimeInfo Scanned Sorted Stats TensorBuffer TensorValues Usage Weights`.split(/\s+/);

/** Arguments to try the generic types with. */
const TYPE_ARGUMENTS = { Argument: '<{ x: Tensor; n: string }>', Compiled: '<[Tensor, string], Tensor>' };

const PRELUDE = `
import * as weft from 'weftml';
import * as llm from 'weftml/llm';
declare function a<T>(): T;
declare function none<Lost extends never>(): void;
// Assignment passes over an optional field that is gone, though an object literal that has it no longer compiles.
type Keys<T> = T extends readonly (infer Item)[] ? (Item extends object ? keyof Item : never) : T extends object ? keyof T : never;
type LostKeys<Old, New> = Exclude<Keys<Old>, Keys<New>>;
type Overloads<F> = F extends { (...a: infer A): unknown; (...a: infer B): unknown; (...a: infer C): unknown; (...a: infer D): unknown; (...a: infer E): unknown; (...a: infer G): unknown } ? A | B | C | D | E | G : never;
type At<Args, Index> = Args extends unknown ? Args[Index & keyof Args] : never;
type LostOptions<Old extends unknown[], New> = { [Index in keyof Old]-?: LostKeys<Old[Index], At<New, Index>> }[number];`;

/** What a signature does not show: inference, default type arguments, and `using`. */
const IDIOMS = `
const traced: Tensor = a<Runtime>().compile((x, y) => x.add(y))(a<Tensor>(), 1);
const scoped: Tensor[] = a<Runtime>().scope(() => [a<Tensor>()]);
const values: TensorValues = await a<Tensor>().read();
const compiled: Compiled<[Tensor], Tensor> = a<weft.Compiled<[Tensor], Tensor>>();
const disposables: Disposable[] = [a<Tensor>(), a<Runtime>(), a<Model>(), a<weft.Weights>(), compiled];
const error: Error = a<WeftError>();
const items: (number | bigint)[] = [values[0], ...values.slice(1), ...values.subarray(1)];
const buffer: ArrayBuffer = values.buffer;`;

/** The snapshot's sections by file name, with each member and each type on one line. */
function sections(snapshot) {
  const joined = snapshot.replace(/\n {8,}|\n {4}(?=})/g, ' ');
  return new Map(
    Array.from(joined.matchAll(/^\/\/ (\S+)\n(.*?)(?=^\/\/ |$(?!\n))/gms), ([, file, text]) => [file, text]),
  );
}

/** `{ entry, name, isValue }` for each name that an entry point exports. */
function publicNames(files) {
  return Object.entries(ENTRY_POINTS).flatMap(([file, entry]) =>
    Array.from(files.get(file).matchAll(/^export (type )?(?:\{(.*)\}|\*) from '\.+\/(.*)\.js'/gm)).flatMap(
      ([, typesOnly, list, from]) => {
        const all = () => files.get(file.replace('index', from)).match(/(?<=^export \w+ )\w+/gm);
        return (list?.match(/(type )?\w+/g) ?? all()).map((item) => {
          return { entry, name: item.replace('type ', ''), isValue: !typesOnly && !item.startsWith('type ') };
        });
      },
    ),
  );
}

/** A call with arguments of the old types, whose result must fit the old type. */
function callOf(callee, signature) {
  const [, generics = '', parameters, result] = /^(<.*?>)?\((?:this: \w+(?:, )?)?(.*)\): (.*);$/.exec(signature);
  const typeArguments = generics && `<${generics.match(/(?<=^<|, )\w+/g)}>`;
  const options = generics ? '' : `none<LostOptions<[${parameters}], Overloads<typeof ${callee}>>>();`;
  return `(function ${generics}(...args: [${parameters}]): ${result} { ${options} return ${callee}${typeArguments}(...args); });`;
}

function memberUse(className, member) {
  const [, name, rest] = /^(?:readonly |get )?([\w#]+|\[.*?\])(.*)$/.exec(member);
  if (name === '#private') return [];
  if (name === 'constructor') {
    const [parameters, today] = [`[${rest.slice(1, -2)}]`, `${CURRENT[className]}.${className}`];
    const options = `none<LostOptions<${parameters}, ConstructorParameters<typeof ${today}>>>()`;
    return `new ${today}(...a<${parameters}>()); ${options};`;
  }
  // Methods that are mixed in name their class as `this`.
  const self = `const self = a<${/\(this: (\w+)/.exec(rest)?.[1] ?? className}>();`;
  if (/^[<(]/.test(rest) && !member.startsWith('get ')) return `{ ${self} ${callOf(`self.${name}`, rest)} }`;
  const type = rest.replace(/^(\(\))?: | = |;$/g, '');
  return `{ ${self} const value: ${type} = self${name.startsWith('[') ? '' : '.'}${name}; }`;
}

function typeUse(entry, name) {
  const generics = TYPE_ARGUMENTS[name] ?? '';
  const old = `${name in CURRENT ? 'Old' : ''}${name}${generics}`;
  const today = `${entry}.${name}${generics}`;
  const [from, to] = RESULTS.includes(name) || name === 'Compiled' ? [today, old] : [old, today];
  return `{ const value: ${to} = a<${from}>(); none<LostKeys<${old}, ${today}>>(); }`;
}

export function floorProgram(snapshot) {
  const files = sections(snapshot);
  const names = publicNames(files);
  const text = Array.from(files, ([file, text]) => (file in ENTRY_POINTS ? '' : text)).join('\n');
  const classes = Array.from(text.matchAll(/^export declare class (\w+).*?\{\n(.*?)^\}/gms));
  const types = Array.from(text.matchAll(/^export (type (\w+).*?;$(?!\n[ }])|interface (\w+).*?^\})/gms));
  const isClass = (name) => classes.some((match) => match[1] === name);
  const functions = new Map(Array.from(text.matchAll(/^export declare function (\w+)(.*)/gm), ([, ...entry]) => entry));
  return [
    PRELUDE,
    ...Object.entries(CURRENT).map(([name, entry]) => `type ${name} = ${entry}.${name};`),
    ...types.flatMap(([, declaration, alias, name = alias]) => {
      if (isClass(name)) return [];
      return name in CURRENT ? declaration.replace(name, `Old${name}`) : declaration;
    }),
    ...names.map(({ entry, name, isValue }) => {
      if (functions.has(name)) return callOf(`${entry}.${name}`, functions.get(name));
      if (!isClass(name)) return typeUse(entry, name);
      return isValue ? `a<object>() instanceof ${entry}.${name};` : `a<${entry}.${name}>();`;
    }),
    ...classes.flatMap(([, name, body]) => body.match(/\S.*/g).flatMap((member) => memberUse(name, member))),
    IDIOMS,
  ].join('\n');
}
