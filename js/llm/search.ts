// Embeddings of texts, and scores of texts and of pairs.
import {
  arrayOf,
  boolean,
  type Check,
  callback,
  checkOptions,
  describe,
  integer,
  invalid,
  signal,
  string,
} from '../check.js';
import { unsupported } from '../files/file.js';
import { follow } from '../files/tasks.js';
import type { Progress } from '../files/types.js';
import { type Job, runBatches } from './batches.js';
import type { EmbeddingRules, Head } from './describe.js';
import type { Loaded } from './loaded.js';
import type { LabelScore, ScoreOptions } from './types.js';

type Input = string | [string, string];

const OPTIONS = { truncate: boolean, onProgress: callback<(progress: Progress) => void>(), signal };

const input: Check<Input> = (value, what) =>
  Array.isArray(value) && value.length === 2 ? (arrayOf(string)(value, what) as Input) : string(value, what);

function headFor(call: 'embed' | 'rerank' | 'classify', { abilities, life }: Loaded): Head {
  life.signal.throwIfAborted();
  const { head, refusals } = abilities;
  if (!head) throw unsupported(`${call}: ${refusals[0]}`);
  const fits = head.embedding ? call === 'embed' : call === 'classify' || (call === 'rerank' && head.size === 1);
  if (fits) return head;
  if (head.embedding) throw unsupported(`${call}: this model has no head that gives scores; use embed`);
  const [kind, right] =
    head.size === 1 ? ['a cross-encoder', 'rerank'] : [`a classifier with ${head.size} labels`, 'classify'];
  throw unsupported(`${call}: this model is ${kind}; use ${right}`);
}

/** `what` names the inputs in a message. */
async function resultsOf<T>(
  model: Loaded,
  what: string,
  inputs: Input[],
  { truncate, onProgress, signal: given, skipped = 0 }: ScoreOptions & { skipped?: number },
  finish: (result: Float32Array) => T,
): Promise<T[]> {
  const [{ tokenizer }, results] = [model.text, new Array<T>(inputs.length)];
  const most = truncate
    ? Math.min(model.info.contextLength, model.abilities.head?.embedding?.mostTokens ?? Infinity)
    : Infinity;
  const control = follow(given, model.life.signal);
  const job: Job = {
    count: inputs.length,
    encode(index) {
      const one = inputs[index];
      const encoded = Array.isArray(one)
        ? tokenizer.encodePair(...one, most)
        : { ids: tokenizer.addSpecialTokens(tokenizer.encode(one, true), most) };
      model.checkPrompt(`${what}[${index}]`, encoded.ids, 'set truncate');
      return encoded;
    },
    skipped,
    take: (index, result) => (results[index] = finish(result)),
    onProgress: (loaded) => onProgress?.({ loaded, total: inputs.length }),
    signal: control.signal,
  };
  try {
    await model.inTurn(control.signal, () => runBatches(model, job));
    return results;
  } finally {
    control.abort();
    control.release();
  }
}

function promptOf({ prompt, prompts }: EmbeddingRules, name: string | undefined): string {
  // sentence-transformers gives every model these two, empty.
  const all = new Map([['query', ''], ['document', ''], ...prompts]);
  const found = name === undefined ? prompt : all.get(name);
  if (found === undefined)
    throw invalid(`embed: promptName is ${describe(name)}, and this model has ${[...all.keys()].join(', ')}`);
  return found;
}

export function embed(model: Loaded, texts: unknown, options: unknown): Promise<Float32Array[]> {
  const checks = { ...OPTIONS, prompt: string, promptName: string, dimensions: integer(1, model.info.embeddingSize) };
  const [checked, list] = [checkOptions('embed', options, checks), arrayOf(string)(texts, 'embed: texts')];
  if (checked.prompt !== undefined && checked.promptName !== undefined)
    throw invalid('embed: pass prompt or promptName, not both');
  const [rules, { tokenizer }] = [headFor('embed', model).embedding as EmbeddingRules, model.text];
  const prompt = checked.prompt ?? promptOf(rules, checked.promptName);
  const prompted = (text: string) => (rules.lowercase ? (prompt + text).toLowerCase() : prompt + text);
  const skipped = rules.skipsPrompt && prompt ? tokenizer.withOneBos(tokenizer.encode(prompted(''), true)).length : 0;
  return resultsOf(model, 'embed: texts', list.map(prompted), { ...checked, skipped }, (result) => {
    const vector = result.slice(0, checked.dimensions);
    let squares = 0;
    for (const value of vector) squares += value * value;
    const norm = Math.sqrt(squares) || 1;
    for (let at = 0; at < vector.length; at++) vector[at] /= norm;
    return vector;
  });
}

export function rerank(model: Loaded, query: unknown, documents: unknown, options: unknown): Promise<number[]> {
  const [first, checked] = [string(query, 'rerank: query'), checkOptions('rerank', options, OPTIONS)];
  const pairs = arrayOf(string)(documents, 'rerank: documents').map((document): Input => [first, document]);
  headFor('rerank', model);
  return resultsOf(model, 'rerank: documents', pairs, checked, ([score]) => score);
}

export function classify(model: Loaded, texts: unknown, options: unknown): Promise<LabelScore[][]> {
  const [inputs, checked] = [arrayOf(input)(texts, 'classify: texts'), checkOptions('classify', options, OPTIONS)];
  const { labels, isMultiLabel } = headFor('classify', model);
  return resultsOf(model, 'classify: texts', inputs, checked, (logits) => {
    const top = logits.reduce((most, logit) => Math.max(most, logit));
    const total = logits.reduce((sum, logit) => sum + Math.exp(logit - top), 0);
    const isAlone = isMultiLabel || labels.length === 1;
    const scoreOf = (logit: number) => (isAlone ? 1 / (1 + Math.exp(-logit)) : Math.exp(logit - top) / total);
    return labels.map((label, id) => ({ label, score: scoreOf(logits[id]) })).sort((a, b) => b.score - a.score);
  });
}
