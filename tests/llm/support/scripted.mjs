// Models on the CPU in Node: tiny random ones, and ones that say a given text.
import { after } from 'node:test';
import { createRuntime } from 'weftml';
import { loadModel } from 'weftml/llm';
import { random, safetensors } from './files.mjs';
import { CHAT_TEMPLATE, IM_END, modelFiles, tinyModel } from './models.mjs';
import { collect } from './page.mjs';

const runtime = await createRuntime({ backend: 'cpu', threads: 1 });
after(() => runtime.dispose());

export function loadFiles({ 'model.gguf': _, ...files }, options) {
  return loadModel(
    Object.entries(files).map(([name, data]) => new File([data], name)),
    { runtime, ...options },
  );
}

const [WIDTH, POSITIONS] = [128, 4096];

/**
 * A GPT-2 whose layers do nothing, and whose table of positions spells `script` and an end token after the prompt of
 * `chat(messages, options)`. Each of `markers` is a special token.
 */
export async function scripted({ script, template = CHAT_TEMPLATE, markers = [], messages, options }) {
  const { config, checkpoint, tokenizer, ...rest } = tinyModel('gpt2');
  const added = markers.filter((content) => content !== '<think>');
  tokenizer.added_tokens.push(
    ...added.map((content, nth) => ({ ...tokenizer.added_tokens[0], id: config.vocab_size + nth, content })),
  );
  Object.assign(config, { vocab_size: config.vocab_size + added.length, n_positions: POSITIONS });
  const next = random(1);
  const codes = Float32Array.from({ length: config.vocab_size * WIDTH }, () => (next() < 0.5 ? 1 : -1));
  const places = new Float32Array(POSITIONS * WIDTH);
  for (const [name, { data }] of Object.entries(checkpoint)) data.fill(name.endsWith('ln_f.weight') ? 1 : 0);
  checkpoint['transformer.wte.weight'] = { shape: [config.vocab_size, WIDTH], data: codes };
  checkpoint['transformer.wpe.weight'] = { shape: [POSITIONS, WIDTH], data: places };
  const files = { ...modelFiles({ config, checkpoint, tokenizer, ...rest }), 'chat_template.jinja': template };

  const silent = await loadFiles(files);
  const { usage } = await collect(silent.chat(messages, { ...options, maxTokens: 0 }));
  const text = typeof script === 'string' ? script : script(silent);
  for (const [nth, token] of [...silent.tokenize(text), IM_END].entries()) {
    const code = codes.subarray(token * WIDTH, (token + 1) * WIDTH).map((value) => 50 * value);
    places.set(code, (usage.promptTokens - 1 + nth) * WIDTH);
  }
  silent.dispose();
  return loadFiles({ ...files, 'model.safetensors': safetensors(checkpoint) });
}

/** What a scripted model's answer comes out as. `pieces` are the texts of its chunks. */
export async function said(setting) {
  const model = await scripted(setting);
  const answer = await collect(model.chat(setting.messages, { temperature: 0, maxTokens: 600, ...setting.options }));
  const raw = model.detokenize(answer.tokens);
  model.dispose();
  return { ...answer, raw };
}

/** Makes a model of single bytes close its strings, lists and answers soon. */
export function hurried(model) {
  const closing = [...'",]})\''].map((sign) => [model.tokenize(sign)[0], 3.5]);
  return Object.fromEntries([...closing, [IM_END, 3.5]]);
}
