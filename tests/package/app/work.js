// What each kind of app runs: a graph, then a tiny model in Weft's worker.
import { createRuntime } from 'weftml';
import { loadModel } from 'weftml/llm';

export async function work(modelUrl) {
  const rt = await createRuntime();
  const graph = [...(await rt.tensor([1, 2]).mul(3).read())];
  const model = await loadModel(modelUrl, { worker: true, cache: false, contextLength: 16 });
  const tokens = [];
  for await (const chunk of model.generate([65], { maxTokens: 1, temperature: 0 })) tokens.push(...chunk.tokens);
  return { graph, tokens };
}
