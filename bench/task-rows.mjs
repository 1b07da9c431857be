// Search, speech and sight, on real models.
import { quicker, within } from './targets.mjs';

/** @typedef {import('./rows.mjs').Row} Row */

const CHECKPOINT = ['config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json'];
const WHISPER = [...CHECKPOINT, 'generation_config.json'];
const MINILM = [...CHECKPOINT, 'modules.json', '1_Pooling/config.json', 'sentence_bert_config.json'];
const SMOLVLM = [...WHISPER, 'chat_template.json', 'preprocessor_config.json', 'processor_config.json'];

export const MINILM_REPOS = ['sentence-transformers/all-MiniLM-L6-v2', 'Xenova/all-MiniLM-L6-v2'];

/** The files that a row needs, by repository. @type {Record<string, string[]>} */
export const DOWNLOADS = {
  'sentence-transformers/all-MiniLM-L6-v2': MINILM,
  'Xenova/all-MiniLM-L6-v2': ['config.json', 'tokenizer.json', 'tokenizer_config.json', 'onnx/model.onnx'],
  'openai/whisper-tiny': WHISPER,
  'openai/whisper-base': WHISPER,
  'HuggingFaceTB/SmolVLM-256M-Instruct': SMOLVLM,
};

/** @param {number} least @returns {import('./targets.mjs').Target} */
const realTime = (least) => ({ text: `${least}× real time`, least, ratio: (get, id) => get(id) });

/** @param {boolean} tiny @returns {Row[]} */
export function taskRows(tiny) {
  /** @type {(id: string, title: string, unit: string, task: string, size: Row['size'], ...targets: Row['targets']) => Row} */
  const row = (id, title, unit, task, size, ...targets) => ({
    id,
    title,
    unit,
    task,
    size,
    engines: ['weft'],
    targets,
  });
  const texts = { repos: MINILM_REPOS, texts: tiny ? 4 : 10_000 };
  const many = row(
    'search',
    '10,000 texts of mixed lengths through all-MiniLM-L6-v2',
    'ms',
    'embedMany',
    texts,
    quicker(2, 'transformers'),
  );
  const picture = { repos: ['HuggingFaceTB/SmolVLM-256M-Instruct'] };
  const others = [
    row(
      'speech',
      'whisper-base, 10 minutes of speech',
      '× real time',
      'transcribe',
      { repos: ['openai/whisper-base'], repeats: 16 },
      realTime(200),
    ),
    row(
      'cpu-speech',
      'whisper-tiny on 2 threads',
      '× real time',
      'transcribe',
      { repos: ['openai/whisper-tiny'], repeats: 1, threads: 2 },
      realTime(1),
    ),
    row('sight', 'SmolVLM-256M, from a picture of 512 × 512 to the first token', 'ms', 'look', picture, within(100)),
    row('sight-matrices', 'The same as f16, with subgroup matrices', 'ms', 'look', { ...picture, matrices: true }),
  ];
  return [{ ...many, engines: ['weft', 'transformers'] }, ...(tiny ? [] : others)];
}
