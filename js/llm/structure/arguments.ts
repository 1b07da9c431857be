// A tool's schema as a grammar of its arguments, in a family's notation.
import { isPlainObject } from '../../check.js';
import { unsupported } from '../../files/file.js';
import type { Json } from '../../files/json.js';
import { ANY, either, type Lark, literal } from './lark.js';
import type { Members } from './notations.js';
import { jsonRule } from './schema.js';

const ANNOTATION = /^(title|description|default|examples|deprecated|definitions|\$(comment|schema|defs)|x-.*)$/;
const OBJECT_KEYWORDS = ['type', 'properties', 'required', 'additionalProperties'];
const PYTHON_STRING = String.raw`/'([^'\\\x00-\x1f]|\\['"\\nrt])*'/`;

/** The first keyword of a schema that constrains it and is not among these. */
function beyond(schema: Json, ...keywords: string[]): string | undefined {
  return Object.keys(schema).find((key) => !keywords.includes(key) && !ANNOTATION.test(key));
}

/** The keyword that keeps an object from being written member by member. */
function obstacle(schema: Json): string | undefined {
  const { properties = {}, required = [] } = schema;
  if (!isPlainObject(properties)) return 'properties';
  const isListed = Array.isArray(required) && required.every((key) => Object.hasOwn(properties, key));
  return isListed ? beyond(schema, ...OBJECT_KEYWORDS) : 'required';
}

const isString = (schema: Json): boolean =>
  typeof schema.const === 'string' ? !beyond(schema, 'const') : schema.type === 'string' && !beyond(schema, 'type');
const isNull = (schema: Json): boolean => schema.type === 'null' || schema.const === null;

export class Arguments {
  /** `root` is narrowed. */
  constructor(
    private readonly root: Json,
    private readonly members: Members,
    private readonly what: string,
  ) {}

  /** Whether a parameter's text is its value, in a notation whose strings have no quotes. */
  isRaw(key: string, text: string): boolean {
    const branches = this.#branches((this.root.properties as Json)[key]);
    return this.#hasRawStrings(branches) && !(branches.some(isNull) && /^(None|null)$/.test(text));
  }

  rule(lark: Lark): string {
    const keyword = obstacle(this.root);
    if (keyword)
      throw unsupported(`${this.what}: this model's syntax for calls cannot enforce ${keyword} at the top of a schema`);
    return this.#object(lark, this.root);
  }

  /** A schema as simple alternatives. */
  #branches(schema: unknown, seen = new Set<unknown>()): Json[] {
    if (schema === false || seen.has(schema)) return [];
    if (!isPlainObject(schema)) return [{}];
    seen.add(schema);
    const { $ref, anyOf, type, enum: values = 'const' in schema ? [schema.const] : undefined } = schema;
    const [, group, name] = /^#\/(\$defs|definitions)\/([^/]+)$/.exec(String($ref)) ?? [];
    const target = (this.root[group] as Json | undefined)?.[name];
    if (target && !beyond(schema, '$ref')) return this.#branches(target, seen);
    if (Array.isArray(anyOf) && !beyond(schema, 'anyOf')) return anyOf.flatMap((it) => this.#branches(it, seen));
    if (Array.isArray(type)) return type.flatMap((type) => this.#branches({ ...schema, type }, seen));
    if (!Array.isArray(values) || (type ?? 'string') !== 'string' || beyond(schema, 'type', 'enum', 'const'))
      return [schema];
    return values.filter((value) => !type || typeof value === 'string').map((value) => ({ const: value }));
  }

  /** With no quotes, a string could not be told from a number or a list. */
  #hasRawStrings(branches: Json[]): boolean {
    return this.members.quote !== '' || branches.every((it) => isString(it) || isNull(it));
  }

  #object(lark: Lark, schema: Json): string {
    const { brackets, before, separator, nests } = this.members;
    const [properties, required] = [(schema.properties ?? {}) as Json, (schema.required ?? []) as string[]];
    const keys = Object.keys(properties).filter((key) => properties[key] !== false);
    if (nests) keys.sort();
    // From the last member back: what may follow it, and what the members from it on may be.
    let [after, from] = ['""', '""'];
    for (const key of keys.reverse()) {
      const [member, isOptional] = [
        `${literal(before(key))} ${this.#value(lark, properties[key])}`,
        !required.includes(key),
      ];
      const named = (body: string) => lark.rule(body, () => body);
      from = named(`${member} ${after}${isOptional ? ` | ${from}` : ''}`);
      after = named(`(${literal(separator)} ${member})${isOptional ? '?' : ''} ${after}`);
    }
    return `${literal(brackets[0])} ${from} ${literal(brackets[1])}`;
  }

  #value(lark: Lark, schema: unknown): string {
    return lark.rule(this.what + JSON.stringify(schema), () => {
      const branches = this.#branches(schema);
      const own = branches.map((it) =>
        isString(it) && !this.#hasRawStrings(branches) ? undefined : this.#own(lark, it),
      );
      const rest = branches.filter((_, nth) => own[nth] === undefined);
      const json =
        rest.length > 0 || own.length === 0 ? `${this.#json({ anyOf: rest })} ${literal(this.members.after)}` : [];
      return either(own.flatMap((it) => it ?? []).concat(json));
    });
  }

  /** The notation's own form for a value, with what comes after it. */
  #own(lark: Lark, schema: Json): string | undefined {
    const { quote, after, isPythonic, nests } = this.members;
    const words = (...all: string[]) => either(all.map((word) => literal(word + after)));
    if (isString(schema)) {
      const text = schema.const as string | undefined;
      if (quote === undefined) {
        if (text === undefined) return either([PYTHON_STRING, this.#json(schema)]);
        return words(literal(text), ...(/^[\w ,.-]*$/.test(text) ? [`'${text}'`] : []));
      }
      return text === undefined
        ? `${literal(quote)} ${lark.shortest(`${ANY} ${literal(quote + after)}`)}`
        : words(quote + text + quote);
    }
    if (isPythonic && !beyond(schema, 'type')) {
      if (schema.type === 'boolean') return words('True', 'False', 'true', 'false');
      if (schema.type === 'null') return words('None', 'null');
    }
    if (nests && schema.type === 'object' && schema.properties && !obstacle(schema)) return this.#object(lark, schema);
    if (!nests || schema.type !== 'array' || !isPlainObject(schema.items) || beyond(schema, 'type', 'items'))
      return undefined;
    const item = this.#value(lark, schema.items);
    return `"[" (${item} ("," ${item})*)? "]"`;
  }

  /** A part of the schema, with the whole for its references. */
  #json(part: Json): string {
    const text = JSON.stringify(part).includes('"$ref":') ? { ...part, $defs: { whole: this.root } } : part;
    const moved = (key: string, value: unknown) =>
      key === '$ref' && typeof value === 'string' ? value.replace(/^#/, '#/$$defs/whole') : value;
    return jsonRule(JSON.parse(JSON.stringify(text, moved)));
  }
}
