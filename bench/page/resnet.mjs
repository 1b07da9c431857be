// ResNet-18 with random weights and its batch norms folded in, over the ops of any engine.
import { randomFloats } from './random.mjs';

/** @typedef {{ shape: number[], values: Float32Array<ArrayBuffer> }} Values */
/**
 * @template T
 * @typedef {object} Ops
 * @property {(values: Values) => T} constant
 * @property {(x: T, weight: T, bias: T, stride: number, padding: number) => T} conv
 * @property {(x: T) => T} relu
 * @property {(a: T, b: T) => T} add
 * @property {(x: T) => T} maxPool 3×3, with a stride of 2 and a padding of 1.
 * @property {(x: T) => T} average Over each plane, giving `[batch, channels]`.
 * @property {(x: T, weight: T, bias: T) => T} linear With a weight of `[outputs, inputs]`.
 */

/** @param {boolean} tiny @returns {Values} */
export function picture(tiny) {
  const side = tiny ? 32 : 224;
  return { shape: [1, 3, side, side], values: randomFloats(3 * side * side, 4) };
}

/** Makes the weights, and gives the forward pass. @template T @param {Ops<T>} ops @param {boolean} tiny @returns {(x: T) => T} */
export function resnet18(ops, tiny) {
  let seed = 10;
  /** @param {number[]} shape */
  const parameters = ([outputs, ...rest]) => {
    const inputs = rest.reduce((count, size) => count * size);
    const values = randomFloats(outputs * inputs, seed++, Math.sqrt(4 / inputs));
    const bias = { shape: [outputs], values: randomFloats(outputs, seed++, 0.1) };
    return [{ shape: [outputs, ...rest], values }, bias].map(ops.constant);
  };
  /** @type {(inputs: number, outputs: number, size: number, stride: number) => (x: T) => T} */
  const conv = (inputs, outputs, size, stride) => {
    const [weight, bias] = parameters([outputs, inputs, size, size]);
    return (x) => ops.conv(x, weight, bias, stride, size >> 1);
  };
  /** @type {(inputs: number, outputs: number) => (x: T) => T} */
  const block = (inputs, outputs) => {
    const stride = outputs / inputs;
    const [first, second] = [conv(inputs, outputs, 3, stride), conv(outputs, outputs, 3, 1)];
    const shortcut = stride > 1 ? conv(inputs, outputs, 1, stride) : (/** @type {T} */ x) => x;
    return (x) => ops.relu(ops.add(second(ops.relu(first(x))), shortcut(x)));
  };
  const widths = [1, 1, 1, 2, 2, 4, 4, 8, 8].map((scale) => scale * (tiny ? 4 : 64));
  const stem = conv(3, widths[0], 7, 2);
  const blocks = widths.slice(1).map((width, nth) => block(widths[nth], width));
  const [weight, bias] = parameters([1000, widths[8]]);
  return (x) => {
    const features = blocks.reduce((x, block) => block(x), ops.maxPool(ops.relu(stem(x))));
    return ops.linear(ops.average(features), weight, bias);
  };
}
