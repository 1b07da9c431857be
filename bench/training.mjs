// Steps of training, and the ops of numeric work that no shape covers, beside PyTorch and jax-js.
import { quicker } from './targets.mjs';

/** @typedef {import('./rows.mjs').Row} Row */

/** Each network's parameters by name, and the shape of a batch. All are trained by AdamW on a cross-entropy. */
function networks(/** @type {boolean} */ tiny) {
  const [layers, width, tokens, batch] = tiny ? [1, 64, 8, 2] : [6, 384, 256, 16];
  const block = (/** @type {number} */ n) => ({
    [`norm1.${n}`]: [width],
    [`qkv.${n}`]: [3 * width, width],
    [`out.${n}`]: [width, width],
    [`norm2.${n}`]: [width],
    [`up.${n}`]: [4 * width, width],
    [`down.${n}`]: [width, 4 * width],
  });
  const blocks = Object.assign({}, ...Array.from({ length: layers }, (_, n) => block(n)));
  const hidden = tiny ? 8 : 512;
  return {
    mlp: {
      title: 'an MLP of 784, 512, 512 and 10, on 256 rows',
      input: [tiny ? 4 : 256, 784],
      params: { w1: [hidden, 784], b1: [hidden], w2: [hidden, hidden], b2: [hidden], w3: [10, hidden], b3: [10] },
    },
    cnn: {
      title: 'a CNN of 32 and 64 channels, on 128 pictures of 28 × 28',
      input: [tiny ? 1 : 128, 1, 28, 28],
      params: {
        w1: [32, 1, 3, 3],
        b1: [32],
        w2: [64, 32, 3, 3],
        b2: [64],
        w3: [128, 3136],
        b3: [128],
        w4: [10, 128],
        b4: [10],
      },
    },
    transformer: {
      title: 'a transformer of 10.8M parameters, on 16 × 256 tokens',
      input: [batch, tokens],
      params: { embedding: [256, width], position: [tokens, width], ...blocks, norm: [width] },
    },
  };
}

/** @param {boolean} tiny @returns {Row[]} */
export function trainingRows(tiny) {
  const steps = Object.entries(networks(tiny)).map(([network, { title, ...size }]) => ({
    id: `train-${network}`,
    title: `A training step of ${title}`,
    unit: 'ms',
    task: 'train',
    size: { network, ...size },
    engines: tiny ? ['weft'] : ['weft', 'jax', 'pytorch'],
    targets: [quicker(2, 'jax'), quicker(0.667, 'pytorch')],
  }));
  const count = 2 ** 24;
  /** @type {(id: string, title: string, op: string, inputs: number[][], options?: object) => Row} */
  const op = (id, title, op, inputs, options = {}) => {
    const size = { op, inputs, options };
    return {
      id,
      title,
      unit: 'ms',
      task: 'shape',
      size,
      engines: ['weft', 'pytorch'],
      targets: [quicker(0.5, 'pytorch')],
    };
  };
  /** @param {number} bins */
  const scatterAdd = (bins) =>
    op(`op-scatterAdd-${bins}`, `scatterAdd of 16M into ${bins}`, 'scatterAdd', [[count]], { bins });
  const ops = [
    op('op-rfft', 'rfft of 4,096 × 4,096', 'rfft', [[4096, 4096]]),
    op('op-randn', 'randn of 16M', 'randn', [], { shape: [count] }),
    ...[2 ** 8, 2 ** 14, 2 ** 17, 2 ** 20, count].map(scatterAdd),
  ];
  return tiny ? steps : [...steps, ...ops];
}
