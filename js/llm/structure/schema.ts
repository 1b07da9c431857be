// Checks a JSON schema, and narrows it to what the engine should generate. Whatever fits the result fits the original.
import { isPlainObject, mismatch } from '../../check.js';
import { unsupported } from '../../files/file.js';
import type { Json } from '../../files/json.js';
import { plainCopy } from '../text/conversation.js';
import { enginePattern } from './pattern.js';

/** Of a schema, a pattern, choices or a grammar. Larger ones would take seconds to compile. */
const MAX_CHARACTERS = 100_000;
const MAX_DEPTH = 32;

const HOLD_SCHEMAS = ['items', 'prefixItems', 'additionalItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf'];
const NAME_SCHEMAS = ['properties', 'patternProperties', '$defs', 'definitions'];
const ENGINE_FORMATS = 'date-time time date duration email hostname ipv4 ipv6 uuid uri'.split(' ');
/** One way to write each value, so that all between values is forced, and no answer is lost in white space. */
const LAYOUT = { whitespace_flexible: false, item_separator: ', ', key_separator: ': ' };

export function checkSize(text: string, what: string): string {
  if (text.length <= MAX_CHARACTERS) return text;
  throw unsupported(`${what} has ${text.length} characters, and may have at most ${MAX_CHARACTERS}`);
}

export function checkSchema(schema: unknown, what: string): Json {
  if (!isPlainObject(schema)) throw mismatch(what, 'a JSON schema, as a plain object', schema);
  const copy = plainCopy(schema, what);
  checkSize(JSON.stringify(copy), what);
  return copy;
}

export function narrowed(root: Json, what: string): Json {
  // Closing an object's properties could change what it has in common with another schema.
  const hasIntersections = /"(allOf|oneOf)":/.test(JSON.stringify(root));

  function visit(schema: unknown, depth: number, isShared: boolean): unknown {
    if (Array.isArray(schema)) return schema.map((item) => visit(item, depth + 1, isShared));
    if (!isPlainObject(schema)) return schema;
    if (depth > MAX_DEPTH) throw unsupported(`${what} is nested more than ${MAX_DEPTH} deep`);
    const { 'x-guidance': _, ...node } = schema;
    const inner = (value: unknown) =>
      visit(value, depth + 1, isShared || ('anyOf' in schema && 'properties' in schema));
    for (const key of HOLD_SCHEMAS) node[key] = inner(node[key]);
    for (const key of NAME_SCHEMAS) {
      const named = node[key];
      if (isPlainObject(named))
        node[key] = Object.fromEntries(Object.entries(named).map(([name, it]) => [name, inner(it)]));
    }
    if (typeof node.pattern === 'string') {
      node.pattern = enginePattern(node.pattern, what);
      // Zod names its patterns with formats of its own.
      if (!ENGINE_FORMATS.includes(node.format as string)) delete node.format;
    }
    if (JSON.stringify(node.propertyNames) === '{"type":"string"}') delete node.propertyNames;
    if (node.uniqueItems === false) delete node.uniqueItems;
    if ([node.type].flat().some((type) => type === 'number' || type === 'integer')) boundNumber(node);
    if (!hasIntersections && !isShared && listsAllProperties(node)) node.additionalProperties ??= false;
    return node;
  }
  return plainCopy(visit(root, 0, false) as Json, what);
}

/** Past these, `JSON.parse` would round a number or make it infinite. */
function boundNumber(node: Json): void {
  if ('enum' in node || 'const' in node) return;
  if (!('exclusiveMinimum' in node)) node.minimum ??= Number.MIN_SAFE_INTEGER;
  if (!('exclusiveMaximum' in node)) node.maximum ??= Number.MAX_SAFE_INTEGER;
}

function listsAllProperties({ properties, required = [], ...node }: Json): boolean {
  if (!isPlainObject(properties) || !Array.isArray(required)) return false;
  const hasMore = ['anyOf', '$ref', 'enum', 'const', 'minProperties'].some((key) => node[key] !== undefined);
  return !hasMore && required.every((name) => Object.hasOwn(properties, name));
}

/** A narrowed schema as an item of a Lark rule. */
export function jsonRule(schema: Json): string {
  return `%json ${JSON.stringify({ ...schema, 'x-guidance': LAYOUT })}`;
}
