// What each kind of app runs: on each back end a graph, an ONNX model, then a tiny model in Weft's worker.
import { createRuntime } from 'weftml';
import { loadModel } from 'weftml/llm';
import { InferenceSession, Tensor } from 'weftml/onnx';

async function workOn(backend, modelUrl) {
  const rt = await createRuntime({ backend });
  const graph = [...(await rt.tensor([1, 2]).mul(3).read())];
  const session = await InferenceSession.create(new URL('negate.onnx', modelUrl).href, {
    executionProviders: [backend],
  });
  graph.push(...(await session.run({ x: new Tensor('float32', [7]) })).y.data);
  const model = await loadModel(modelUrl, { backend, worker: true, cache: false, contextLength: 16 });
  const tokens = [];
  for await (const chunk of model.generate([65], { maxTokens: 1, temperature: 0 })) tokens.push(...chunk.tokens);
  model.dispose();
  return { graph, tokens, threads: rt.info.threads };
}

export async function work(modelUrl) {
  return { gpu: await workOn('webgpu', modelUrl), cpu: await workOn('cpu', modelUrl) };
}
