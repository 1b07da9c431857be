// The chat view: loads a model, streams its answers, and lists the download cache.
import type { Runtime } from 'weftml';
import { deleteCachedModel, listCachedModels, loadModel, type Model, type ModelSource } from 'weftml/llm';
import { byId, element, formatBytes, formatNumber, onFiles, onSubmit, reportTo, withProgress } from './dom.js';

const prompt = byId<HTMLInputElement>('prompt');
const send = byId<HTMLButtonElement>('send');
const log = byId('messages');

let model: Model | undefined;
let messages: { role: 'user' | 'assistant'; content: string }[] = [];
let loading: AbortController | undefined;
let answering: AbortController | undefined;

function showState(): void {
  byId('load').textContent = loading ? 'Cancel' : 'Load';
  send.textContent = answering ? 'Stop' : 'Send';
  send.disabled = !model;
}

function clearConversation(): void {
  answering?.abort();
  messages = [];
  log.replaceChildren();
  byId('speed').textContent = '';
}

async function showCache(): Promise<void> {
  const rows = (await listCachedModels()).map(({ url, bytes }) => {
    const remove = element('button', '', 'Delete');
    remove.addEventListener('click', () => reportTo('model-error', () => deleteCachedModel(url).then(showCache)));
    const name = new URL(url).pathname.slice(1).replace('/resolve/main', '').replace(/\/$/, '');
    return element('li', 'bar', element('span', 'hint', `${name} (${formatBytes(bytes)})`), remove);
  });
  byId('cached').replaceChildren(...(rows.length > 0 ? rows : [element('li', 'hint', 'None.')]));
}

async function load(runtime: Runtime, source: ModelSource, name: string): Promise<void> {
  if (loading) return;
  clearConversation();
  model?.dispose();
  model = undefined;
  loading = new AbortController();
  const { signal } = loading;
  showState();
  byId('model-status').textContent = `Loading ${name}…`;
  try {
    model = await withProgress('model-progress', (onProgress) => loadModel(source, { runtime, onProgress, signal }));
    prompt.focus();
  } finally {
    loading = undefined;
    const info = model?.info;
    byId('model-status').textContent = info
      ? `${name}: ${info.architecture}, ${info.contextLength} tokens of context, ${formatBytes(info.gpuBytes)} on the GPU`
      : '';
    showState();
    await showCache();
  }
}

async function answer(speaker: Model, question: string): Promise<void> {
  const history = messages;
  const bubble = element('p', 'message assistant');
  log.append(element('p', 'message user', question), bubble);
  const asked = { role: 'user', content: question } as const;
  answering = new AbortController();
  showState();
  const start = performance.now();
  let [firstTokenAt, laterTokens] = [0, 0];
  try {
    for await (const { text, tokens, finishReason } of speaker.chat([...history, asked], {
      signal: answering.signal,
    })) {
      bubble.append(text);
      log.scrollTop = log.scrollHeight;
      if (finishReason === 'context-full') throw new Error('The context is full: clear the conversation to go on.');
      if (tokens.length === 0) continue;
      if (firstTokenAt) laterTokens += tokens.length;
      else firstTokenAt = performance.now();
      const rate = laterTokens
        ? `${formatNumber((1000 * laterTokens) / (performance.now() - firstTokenAt))} tokens/s, `
        : '';
      byId('speed').textContent = `${rate}first token in ${Math.round(firstTokenAt - start)} ms`;
    }
  } finally {
    if (bubble.textContent) history.push(asked, { role: 'assistant', content: bubble.textContent });
    else bubble.remove();
    answering = undefined;
    showState();
  }
}

export function start(rt: Runtime): void {
  onSubmit('model-form', () => {
    if (loading) return loading.abort();
    const [url, repo] = [byId<HTMLInputElement>('model-url').value.trim(), byId<HTMLSelectElement>('model').value];
    reportTo('model-error', () => load(rt, url || { repo }, url || repo));
  });
  onFiles('model-drop', (files) => reportTo('model-error', () => load(rt, files, files[0].name)));
  onSubmit('chat-form', () => {
    if (answering) return answering.abort();
    const [speaker, question] = [model, prompt.value.trim() || prompt.placeholder];
    prompt.value = '';
    if (speaker) reportTo('chat-error', () => answer(speaker, question));
  });
  byId('new-chat').addEventListener('click', clearConversation);
  reportTo('model-error', showCache);
}
