// The chat view: streams a model's answers, with pictures, a JSON schema and reasoning.
import type { Runtime } from 'weftml';
import type { ChatMessage, Model, ResponseFormat } from 'weftml/llm';
import { byId, onSubmit } from '../dom.js';
import { formatMeasure, formatTime } from '../format.js';
import { stoppable } from '../task.js';
import { clearLog, Turn } from './log.js';
import { startPicker } from './picker.js';

const [prompt, attached] = [byId<HTMLInputElement>('prompt'), byId<HTMLInputElement>('attached')];
const task = stoppable('chat', (isBusy) => byId('send').toggleAttribute('disabled', isBusy || !model));
let model: Model | undefined;
let messages: ChatMessage[] = [];

function responseFormat(): ResponseFormat | undefined {
  const text = byId<HTMLTextAreaElement>('schema').value.trim();
  try {
    return text ? { type: 'json', schema: JSON.parse(text) } : undefined;
  } catch (error) {
    throw new Error(`The schema is not JSON: ${(error as Error).message}`);
  }
}

/** Gives a function to call with each count of new tokens. */
function speedometer(): (tokens: number) => void {
  const begun = performance.now();
  let [firstAt, later] = [0, 0];
  return (tokens) => {
    if (firstAt) later += tokens;
    else firstAt = performance.now();
    const rate = later ? `${formatMeasure((1000 * later) / (performance.now() - firstAt))} tokens/s, ` : '';
    byId('speed').textContent = `${rate}first token in ${formatTime(firstAt - begun)}`;
  };
}

async function ask(speaker: Model, signal: AbortSignal): Promise<void> {
  const options = { responseFormat: responseFormat(), splitReasoning: true, signal };
  const [history, text, pictures] = [messages, prompt.value.trim(), [...(attached.files ?? [])]];
  const content = [...pictures.map((image) => ({ type: 'image', image })), { type: 'text', text }];
  const [asked, turn, count] = [{ role: 'user', content }, new Turn(text, pictures), speedometer()];
  prompt.value = attached.value = '';
  try {
    for await (const chunk of speaker.chat([...history, asked], options)) {
      turn.add(chunk.text, chunk.reasoning);
      if (chunk.tokens.length > 0) count(chunk.tokens.length);
      if (chunk.finishReason === 'context-full')
        throw new Error('The context is full: clear the conversation to go on.');
    }
  } finally {
    if (turn.answer) history.push(asked, { role: 'assistant', content: turn.answer });
    else {
      turn.remove();
      prompt.value ||= text;
      const kept = new DataTransfer();
      for (const picture of pictures) kept.items.add(picture);
      if (!attached.value) attached.files = kept.files;
    }
  }
}

function clearConversation(): void {
  task.stop();
  messages = [];
  clearLog();
  byId('speed').textContent = '';
}

export function start(rt: Runtime): void {
  startPicker(rt, (loaded) => {
    clearConversation();
    model?.dispose();
    model = loaded;
    byId('send').removeAttribute('disabled');
    prompt.focus();
  });
  onSubmit('chat-form', () => prompt.value.trim() && task.run(async (signal) => model && ask(model, signal)));
  byId('new-chat').addEventListener('click', clearConversation);
}
