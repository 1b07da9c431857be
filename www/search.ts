// The search view: finds the sentences of a text that are nearest in meaning to a question.
import type { Runtime } from 'weftml';
import { loadModel } from 'weftml/llm';
import { byId, onSubmit, scoreRow } from './dom.js';
import { count, formatTime } from './format.js';
import { onFirstUse, stoppable } from './task.js';

const MODEL = { repo: 'sentence-transformers/all-MiniLM-L6-v2' };
const SHOWN = 8;

function sentencesOf(text: string): string[] {
  const segments = new Intl.Segmenter('en', { granularity: 'sentence' }).segment(text);
  return [...new Set(Array.from(segments, ({ segment }) => segment.trim()))].filter(Boolean);
}

export function start(runtime: Runtime): void {
  const [task, status] = [stoppable('search'), byId('search-status')];
  const loadEncoder = onFirstUse('search', (onProgress) => loadModel(MODEL, { runtime, onProgress }));
  let index = { text: '', vectors: [] as Float32Array[] };

  async function search(signal: AbortSignal): Promise<void> {
    const [text, question] = [byId<HTMLTextAreaElement>('corpus').value, byId<HTMLInputElement>('query').value];
    byId('matches').replaceChildren();
    status.textContent = '';
    const [sentences, model] = [sentencesOf(text), await loadEncoder()];
    const [options, begun] = [{ truncate: true, signal }, performance.now()];
    const onProgress = ({ loaded }: { loaded: number }) => status.replaceChildren(`${loaded} of ${sentences.length}…`);
    if (index.text !== text) index = { text, vectors: await model.embed(sentences, { ...options, onProgress }) };
    const [asked] = await model.embed([question], options);
    const scores = index.vectors.map((vector) => vector.reduce((sum, value, at) => sum + value * asked[at], 0));
    const best = [...scores.keys()].sort((a, b) => scores[b] - scores[a]).slice(0, SHOWN);
    byId('matches').replaceChildren(
      ...best.map((nth) => scoreRow(sentences[nth], scores[nth].toFixed(2), scores[nth])),
    );
    status.textContent = `${count(sentences.length, 'sentence')} in ${formatTime(performance.now() - begun)}`;
  }

  onSubmit('search-form', () => task.run(search));
}
