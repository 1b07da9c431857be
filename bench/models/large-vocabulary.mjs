// SmolLM2 with a tokenizer.json as large as Gemma 3's, to see what reading one does to the page.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { download, models } from '../../scripts/lib/download.mjs';
import { cache } from '../../scripts/lib/shell.mjs';
import { generator } from '../page/random.mjs';

const REPO = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const [TOKENS, MERGES] = [262_144, 515_000];

/** Gives the paths of the checkpoint's files. */
export async function withLargeVocabulary() {
  const kept = ['config.json', 'model.safetensors'];
  await download(REPO, [...kept, 'tokenizer.json']);
  const tokenizer = JSON.parse(readFileSync(join(models, REPO, 'tokenizer.json'), 'utf8'));
  const { model } = tokenizer;
  model.merges = model.merges.map((/** @type {string} */ merge) => merge.split(' '));
  const [names, random] = [Object.keys(model.vocab), generator(1)];
  const pick = () => names[Math.floor(random() * names.length)];
  for (let count = names.length; model.merges.length < MERGES; ) {
    const [left, right] = [pick(), pick()];
    model.merges.push([left, right]);
    if (count < TOKENS) model.vocab[left + right] ??= count++;
  }
  const folder = join(cache, 'synthetic');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'tokenizer.json'), JSON.stringify(tokenizer, null, 2));
  return [join(folder, 'tokenizer.json'), ...kept.map((name) => join(models, REPO, name))];
}
