// node bench/models/run.mjs accuracy [matrices] | answer | embeddings | lora | write MODEL... | load MODEL
//   | vocabulary | soak MODEL [RUNS]
// The checks of whole models that are too slow for a software adapter. MODEL is a synthetic one, such as 8b-q4_k_m.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cache, main, root } from '../../scripts/lib/shell.mjs';
import { syntheticPath, writeMissingModels } from '../synthetic.mjs';
import { report } from './browser.mjs';
import { withLargeVocabulary } from './large-vocabulary.mjs';

const readJson = (/** @type {string} */ path) => JSON.parse(readFileSync(path, 'utf8'));

/** What prepare.py wrote. @returns {{ types: string[], texts: number[][] }} */
const prepared = () => readJson(join(cache, 'accuracy/inputs.json'));

/** @param {string} name */
const synthetic = (name) => writeMissingModels([name]).then(() => syntheticPath(name));

/** @type {Record<string, (...args: string[]) => Promise<unknown>>} */
const COMMANDS = {
  accuracy(variant) {
    const { types, texts } = prepared();
    return Promise.all(types.map((type) => report('accuracy', { type, texts, matrices: variant === 'matrices' })));
  },
  answer: () => report('answer', {}),
  embeddings: () => report('embeddings', { expected: readJson(join(root, 'tests/llm/fixtures/minilm.json')) }),
  lora: () => report('lora', { ids: prepared().texts[1].slice(0, 257) }),
  write: (...models) => writeMissingModels(models),
  load: async (model = '8b-q4_k_m') => report('load', { name: model }, await synthetic(model)),
  vocabulary: async () => report('load', { name: 'vocabulary' }, await withLargeVocabulary()),
  soak: async (model = '135m-q8_0', runs = '2000') => report('soak', { runs: Number(runs) }, await synthetic(model)),
};

await main(async () => {
  const [command, ...args] = process.argv.slice(2);
  if (!Object.hasOwn(COMMANDS, command)) throw new Error(`Choose a check: ${Object.keys(COMMANDS).join(', ')}.`);
  await COMMANDS[command](...args);
});
