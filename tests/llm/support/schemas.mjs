// Schemas as Zod and Pydantic write them, and a validator.
import assert from 'node:assert/strict';
import Ajv7 from 'ajv';
import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { z } from 'zod';

const tree = z.object({
  label: z.string().max(5),
  get children() {
    return z.array(tree).max(1);
  },
});
const ZOD = {
  person: z.object({
    name: z.string().min(2).max(9).describe('In full'),
    age: z.int().min(0).max(120),
    height: z.number().positive(),
    nickname: z.string().nullable(),
    role: z.enum(['admin', 'a "user"', 'גָּר']).optional(),
    'is active': z.boolean().default(true),
  }),
  texts: z.object({
    id: z.uuid(),
    day: z.iso.date(),
    at: z.iso.datetime(),
    host: z.ipv4(),
    mail: z.email(),
    data: z.base64().max(8),
    code: z.string().regex(/^\w{2}-\d{3}\s.[^/\]]$/),
    file: z.string().startsWith('a.b'),
    key: z.nanoid(),
  }),
  union: z
    .array(
      z.discriminatedUnion('kind', [
        z.object({ kind: z.literal('a'), n: z.int().multipleOf(7) }),
        z.object({ kind: z.literal('b') }),
      ]),
    )
    .min(1)
    .max(3),
  mixed: z.object({
    pair: z.tuple([z.string(), z.number()]),
    scores: z.record(z.string(), z.int().min(-3).max(3)),
    either: z.union([z.string(), z.number(), z.literal(false)]),
  }),
  tree,
};

/** In the form of Pydantic's `model_json_schema`. */
const PYDANTIC = {
  $defs: {
    Unit: { enum: ['celsius', 'fahrenheit'], title: 'Unit', type: 'string' },
    Cat: {
      properties: { pet: { const: 'cat', title: 'Pet', type: 'string' } },
      required: ['pet'],
      title: 'Cat',
      type: 'object',
    },
    Node: {
      properties: {
        value: { exclusiveMaximum: 1, minimum: 0, title: 'Value', type: 'number' },
        next: { anyOf: [{ $ref: '#/$defs/Node' }, { type: 'null' }], default: null },
      },
      required: ['value'],
      title: 'Node',
      type: 'object',
    },
    Dog: {
      properties: { pet: { const: 'dog', title: 'Pet', type: 'string' } },
      required: ['pet'],
      title: 'Dog',
      type: 'object',
    },
  },
  properties: {
    city: { description: 'Where', title: 'City', type: 'string' },
    unit: { $ref: '#/$defs/Unit', default: 'celsius' },
    note: { anyOf: [{ type: 'string' }, { type: 'null' }], default: null, title: 'Note' },
    when: { format: 'date', title: 'When', type: 'string' },
    chain: { $ref: '#/$defs/Node' },
    tags: { items: { type: 'string' }, title: 'Tags', type: 'array' },
    animal: {
      discriminator: { mapping: { cat: '#/$defs/Cat', dog: '#/$defs/Dog' }, propertyName: 'pet' },
      oneOf: [{ $ref: '#/$defs/Cat' }, { $ref: '#/$defs/Dog' }],
      title: 'Animal',
    },
  },
  required: ['city', 'when', 'chain', 'animal'],
  title: 'Query',
  type: 'object',
};

export const SCHEMAS = {
  ...Object.fromEntries(Object.entries(ZOD).map(([name, type]) => [name, z.toJSONSchema(type)])),
  draft7: z.toJSONSchema(ZOD.mixed, { target: 'draft-7' }),
  pydantic: PYDANTIC,
};

const [current, draft7] = [Ajv, Ajv7].map((Kind) => addFormats(new Kind({ strictSchema: false, logger: false })));

export function assertFits(schema, value) {
  const validator = schema.$schema?.includes('draft-07') ? draft7 : current;
  assert.ok(validator.validate(schema, value), `${JSON.stringify(value)}: ${validator.errorsText()}`);
}
