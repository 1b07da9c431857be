// Tiny checkpoints with seeded weights, from the names and shapes that scripts/fixtures/listed.py took from transformers.
import { random, safetensors } from './files.mjs';
import { byteLevel } from './tokenizers.mjs';

function weights(shapes) {
  const next = random(7);
  const entries = Object.entries(shapes).map(([name, shape]) => {
    const centre = /(norm\d?|Norm)\.weight$/.test(name) ? 1 : 0;
    const length = shape.reduce((a, b) => a * b, 1);
    return [name, { shape, data: Float32Array.from({ length }, () => centre + 0.6 * (next() - 0.5)) }];
  });
  return safetensors(Object.fromEntries(entries));
}

/** A byte is a token, and `specials` follow from id 261. `json` has the other files' values. */
export function listedFiles({ shapes, specials = [], frame = null, json }) {
  const tokenizer = byteLevel('gpt-2', [['~', '~']]).json;
  tokenizer.added_tokens.push(
    ...specials.map((content, nth) => ({ ...tokenizer.added_tokens[0], id: 261 + nth, content })),
  );
  const texts = Object.entries({ ...json, 'tokenizer.json': { ...tokenizer, post_processor: frame } });
  return Object.fromEntries([
    ...Object.entries(shapes).map(([name, tensors]) => [name, weights(tensors)]),
    ...texts.map(([name, value]) => [name, JSON.stringify(value)]),
  ]);
}
