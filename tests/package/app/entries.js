// Runs the entry points that work.js leaves out, and with them the parts that are fetched on first use.
import { createRuntime } from 'weftml';
import { loadModel } from 'weftml/llm';
import { createFetch } from 'weftml/openai';
import { sgd } from 'weftml/optim';
import { loadTranscriber } from 'weftml/speech';

globalThis.useEntries = async ({ chat, whisper, clip }) => {
  const runtime = await createRuntime({ backend: 'cpu' });
  const [x, options] = [runtime.tensor([3]), { runtime, cache: false }];
  sgd({ x }, { lr: 0.5 }).step(runtime.grad((p) => p.x.sum())({ x }));
  const body = JSON.stringify({
    messages: [{ role: 'user', content: 'A' }],
    response_format: { type: 'json_schema', json_schema: { name: 'yes', schema: { const: true } } },
  });
  const response = await createFetch(await loadModel(chat, options))('https://a.test/chat/completions', {
    method: 'POST',
    body,
  });
  const { value } = await (await loadTranscriber(whisper, options)).transcribe(clip).next();
  return [await x.item(), (await response.json()).choices[0].message.content, value.text];
};
