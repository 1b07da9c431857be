// Weft's steps of training.
import { adamW } from 'weftml/optim';
import { runtimeFor } from './runtime.mjs';
import { HEAD_SIZE, LEARNING_RATE, timeSteps, trainingData } from './training.mjs';

/** @typedef {import('weftml').Tensor} Tensor */
/** @typedef {Record<string, Tensor>} Params */

/** @type {Record<string, (p: Params, x: Tensor) => Tensor>} */
const NETWORKS = {
  mlp: (p, x) => x.linear(p.w1, p.b1).relu().linear(p.w2, p.b2).relu().linear(p.w3, p.b3),
  cnn(p, x) {
    /** @type {(x: Tensor, w: Tensor, b: Tensor) => Tensor} */
    const stage = (x, w, b) => x.conv2d(w, b, { padding: 1 }).relu().maxPool2d({ kernelSize: 2 });
    return stage(stage(x, p.w1, p.b1), p.w2, p.b2)
      .flatten(1)
      .linear(p.w3, p.b3)
      .relu()
      .linear(p.w4, p.b4);
  },
  transformer(p, tokens) {
    let x = tokens.embedding(p.embedding).add(p.position);
    for (let n = 0; p[`qkv.${n}`]; n++) {
      const parts = x.layerNorm(p[`norm1.${n}`]).linear(p[`qkv.${n}`]).chunk(3, 2);
      const [q, k, v] = parts.map((part) =>
        part.unflatten(2, [-1, Math.min(HEAD_SIZE, part.shape[2])]).transpose(1, 2),
      );
      x = x.add(q.attention(k, v, { causal: true }).transpose(1, 2).flatten(2).linear(p[`out.${n}`]));
      x = x.add(x.layerNorm(p[`norm2.${n}`]).linear(p[`up.${n}`]).gelu({ approximate: 'tanh' }).linear(p[`down.${n}`]));
    }
    return x.layerNorm(p.norm).linear(p.embedding).flatten(0, 1);
  },
};

/** @param {import('./training.mjs').Training} training */
export async function train(training) {
  const rt = await runtimeFor({});
  const data = trainingData(training);
  const params = Object.fromEntries(data.values.map(({ name, shape, data }) => [name, rt.tensor(data, { shape })]));
  const [x, y] = [rt.tensor(data.x, { shape: training.input }), rt.tensor(data.y)];
  const optimizer = adamW(params, { lr: LEARNING_RATE });
  const step = rt.compile((x, y) => {
    const { value, grad } = rt.valueAndGrad((/** @type {Params} */ p) =>
      NETWORKS[training.network](p, x).crossEntropy(y),
    )(params);
    optimizer.step(grad);
    return value;
  });
  const steps = (/** @type {number} */ count) => {
    for (let done = 1; done < count; done++) step(x, y).dispose();
    using loss = step(x, y);
    return loss.item();
  };
  const result = await timeSteps(steps);
  const profile = training.profile ? await rt.profile(() => steps(1)) : undefined;
  rt.dispose();
  return { ...result, profile };
}
