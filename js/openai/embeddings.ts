// POST /embeddings.
import { check, integer, oneOf } from '../check.js';
import type { Model } from '../llm/model.js';
import { type Body, readParameters } from './parameters.js';
import type { Exchange } from './respond.js';

const isTexts = (list: unknown[]): boolean => list.length > 0 && list.every((text) => typeof text === 'string');

const PARAMETERS = {
  input: check<string | string[]>('a text, or an array of texts', (value) => isTexts([value].flat())),
  encoding_format: oneOf('float', 'base64'),
  dimensions: integer(1),
};

function base64({ buffer, byteOffset, byteLength }: Float32Array): string {
  return btoa(String.fromCharCode(...new Uint8Array(buffer, byteOffset, byteLength)));
}

export async function embed(model: Model, body: Body, { modelName, control }: Exchange): Promise<Response> {
  const { input = [], encoding_format, dimensions } = readParameters(body, PARAMETERS, 'input');
  const texts = [input].flat();
  const vectors = await model.embed(texts, { dimensions, signal: control.signal });
  const data = vectors.map((vector, index) => ({
    object: 'embedding',
    index,
    embedding: encoding_format === 'base64' ? base64(vector) : [...vector],
  }));
  const tokens = texts.reduce((sum, text) => sum + model.tokenize(text).length, 0);
  return Response.json({
    object: 'list',
    data,
    model: modelName,
    usage: { prompt_tokens: tokens, total_tokens: tokens },
  });
}
