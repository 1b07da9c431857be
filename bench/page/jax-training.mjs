// jax-js's steps of training, each under one `jit`. It frees an array at its first use, unless that is of a `ref`.
import { jit, lax, nn, numpy as np, valueAndGrad } from '/peers/@jax-js/jax/dist/index.js';
import { HEAD_SIZE, LEARNING_RATE, timeSteps, trainingData } from './training.mjs';

const linear = (x, w) => np.matmul(x, w.ref.transpose());
const dense = (x, w, b) => linear(x, w).add(b.ref);

const NETWORKS = {
  mlp: (p, x) => dense(nn.relu(dense(nn.relu(dense(x, p.w1, p.b1)), p.w2, p.b2)), p.w3, p.b3),
  cnn(p, x) {
    const convolved = (x, w, b) => nn.relu(lax.conv(x, w.ref, [1, 1], 'SAME').add(b.ref.reshape([-1, 1, 1])));
    const stage = (x, w, b) => lax.reduceWindow(convolved(x, w, b), np.max, [2, 2], [2, 2]);
    const features = stage(stage(x, p.w1, p.b1), p.w2, p.b2).reshape([x.shape[0], -1]);
    return dense(nn.relu(dense(features, p.w3, p.b3)), p.w4, p.b4);
  },
  transformer(p, tokens) {
    const [batch, count] = tokens.shape;
    const norm = (x, weight) => nn.standardize(x, -1, { epsilon: 1e-5 }).mul(weight.ref);
    // Its gather has no gradient.
    let x = np.matmul(nn.oneHot(tokens.flatten(), p.embedding.shape[0]), p.embedding.ref);
    x = x
      .reshape([batch, count, -1])
      .add(p.position.ref)
      .reshape([batch * count, -1]);
    for (let n = 0; p[`qkv.${n}`]; n++) {
      const parts = np.split(linear(norm(x.ref, p[`norm1.${n}`]), p[`qkv.${n}`]), 3, 1);
      const [q, k, v] = parts.map((part) => part.reshape([batch, count, -1, HEAD_SIZE]));
      x = x.add(
        linear(nn.dotProductAttention(q, k, v, { isCausal: true }).reshape([batch * count, -1]), p[`out.${n}`]),
      );
      const hidden = nn.gelu(linear(norm(x.ref, p[`norm2.${n}`]), p[`up.${n}`]), { approximate: true });
      x = x.add(linear(hidden, p[`down.${n}`]));
    }
    return linear(norm(x, p.norm), p.embedding);
  },
};

const mapped = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, it]) => [name, change(it, name)]));

/** @param {import('./training.mjs').Training} training */
export async function train(training) {
  const data = trainingData(training);
  let params = Object.fromEntries(data.values.map(({ name, shape, data }) => [name, np.array(data, { shape })]));
  let [means, squares] = [0, 1].map(() => mapped(params, ({ shape }) => np.zeros(shape)));
  const [x, y] = [np.array(data.x, { shape: training.input }), np.array(data.y)];
  const loss = (p, x, y) => {
    const logits = NETWORKS[training.network](p, x);
    const [rows, classes] = logits.shape;
    return nn.logSoftmax(logits, -1).mul(nn.oneHot(y, classes)).sum().div(-rows);
  };
  const step = jit((params, oldMeans, oldSquares, bias1, bias2, x, y) => {
    const [value, grad] = valueAndGrad(loss)(
      mapped(params, (it) => it.ref),
      x,
      y,
    );
    const means = mapped(oldMeans, (it, name) => it.mul(0.9).add(grad[name].ref.mul(0.1)));
    const squares = mapped(oldSquares, (it, name) => it.mul(0.999).add(np.square(grad[name]).mul(0.001)));
    const change = (name) => means[name].ref.div(bias1.ref).div(np.sqrt(squares[name].ref.div(bias2.ref)).add(1e-8));
    return [
      value,
      mapped(params, (it, name) => it.mul(1 - 0.01 * LEARNING_RATE).sub(change(name).mul(LEARNING_RATE))),
      means,
      squares,
    ];
  });
  let taken = 0;
  return timeSteps(async (count) => {
    let value;
    for (let done = 0; done < count; done++) {
      value?.dispose();
      taken++;
      [value, params, means, squares] = step(
        params,
        means,
        squares,
        1 - 0.9 ** taken,
        1 - 0.999 ** taken,
        x.ref,
        y.ref,
      );
    }
    return (await value.data())[0];
  });
}
