// Weft's tensor rows, through the public API.
import { first, steady } from './exported.mjs';
import { ensure, ensureClose, time, unit } from './measure.mjs';
import { matmulChain, resnetConvolutions, sortRows } from './problems.mjs';
import { randomFloats } from './random.mjs';
import { picture, resnet18 } from './resnet.mjs';
import { hideMatrices, runtimeFor } from './runtime.mjs';

export * from './weft-models.mjs';
export * from './weft-overhead.mjs';
export { shape } from './weft-shapes.mjs';
export { embedMany, look, transcribe } from './weft-tasks.mjs';
export { train } from './weft-training.mjs';

/** @typedef {import('weftml').Tensor} Tensor */
/** @typedef {import('weftml').Runtime} Runtime */
/** @typedef {{ profile: boolean, threads?: number, matrices?: boolean }} Flags */
/** @typedef {import('./problems.mjs').GridSize & Flags} GridSize */

/**
 * Times `repeats` calls of a compiled graph, ended by reading one value. `check` sees the last results.
 * @param {{ repeats?: number } & Flags} size
 * @param {(ms: number) => number} toUnit From the time of one call.
 * @param {(rt: Runtime) => () => Tensor[]} build Uploads the inputs, and gives the graph.
 * @param {(results: Tensor[]) => Promise<void>} check
 */
async function timeGraph({ repeats = 1, profile, threads, matrices }, toUnit, build, check) {
  const rt = await runtimeFor({ threads, matrices });
  try {
    const graph = rt.compile(build(rt));
    /** @type {Tensor[]} */
    let results = [];
    const work = async (calls = repeats) => {
      for (let call = 0; call < calls; call++) {
        for (const result of results) result.dispose();
        results = graph();
      }
      const value = rt.scope(() => results[results.length - 1].reshape([-1]).slice(0, 0, 1));
      await value.read();
      value.dispose();
    };
    const samples = await time(work, (ms) => toUnit(ms / repeats));
    await check(results);
    return { samples, profile: profile ? await rt.profile(() => work(1)) : undefined };
  } finally {
    rt.dispose();
  }
}

/** @param {Tensor} tensor @param {number} width */
function lastRow(tensor, width) {
  const row = tensor.reshape([-1]).slice(0, tensor.size - width, tensor.size);
  return /** @type {Promise<Float32Array | Int32Array>} */ (row.read());
}

/** @param {import('./problems.mjs').MatmulSize & Flags} size */
export function matmul(size) {
  const { a, b, shape, toTeraflops, check } = matmulChain(size);
  const build = (/** @type {Runtime} */ rt) => {
    const [left, right] = [a, b].map((values) => rt.tensor(values, { shape, dtype: size.dtype }));
    return () => [
      Array.from({ length: size.chain }).reduce((/** @type {Tensor} */ product) => product.matmul(right), left),
    ];
  };
  return timeGraph(size, toTeraflops, build, async ([result]) => check(await lastRow(result, size.n)));
}

/** Together these weights are larger than a GPU's cache, as a model's are. */
const LAYERS = 8;

/** @param {{ tokens: number, outputs: number, width: number, repeats: number } & Flags} size */
export function fewRows(size) {
  const { tokens, outputs, width } = size;
  /** @type {Tensor} */
  let expected;
  const build = (/** @type {Runtime} */ rt) => {
    const [x, floats] = [tokens, outputs].map((rows) =>
      rt.tensor(randomFloats(rows * width, rows, Math.sqrt(3 / width)), { shape: [rows, width] }),
    );
    const weights = Array.from({ length: LAYERS }, () => floats.cast('q4_0'));
    // Each layer reads a part of the last one's result, so that they run one after another.
    const inputOf = (/** @type {Tensor} */ y) => y.slice(1, 0, width);
    const layers = (/** @type {Tensor[]} */ all) => all.reduce((y, weight) => inputOf(y).linear(weight), x);
    expected = layers(weights.map((weight) => weight.cast('f32')));
    return () => [layers(weights)];
  };
  return timeGraph(
    size,
    (ms) => (ms * 1000) / LAYERS,
    build,
    async ([result]) => ensureClose(await lastRow(result, outputs), await lastRow(expected, outputs), 1e-3),
  );
}

/** @type {Float32Array | undefined} */
let grid;

/**
 * An op that moves the grid's bytes twice: in and out, or as two inputs.
 * @param {GridSize} size
 * @param {(rt: Runtime, x: Tensor, values: Float32Array) => () => Tensor} build
 * @param {(result: Tensor, row: number[]) => Promise<void>} check Is given the input's last row.
 */
function stream(size, build, check) {
  grid ??= randomFloats(size.rows * size.width, 1, 4);
  const values = grid;
  const graph = (/** @type {Runtime} */ rt) => {
    const body = build(rt, rt.tensor(values, { shape: [size.rows, size.width] }), values);
    return () => [body()];
  };
  const row = [...values.subarray(-size.width)];
  return timeGraph(
    size,
    (ms) => (2 * values.byteLength) / ms / 1e6,
    graph,
    ([result]) => check(result, row),
  );
}

/** @param {(row: number[]) => number[]} reference @returns {(result: Tensor, row: number[]) => Promise<void>} */
const rowEquals = (reference) => async (result, row) => ensureClose(await lastRow(result, row.length), reference(row));
const sum = (/** @type {number[]} */ values) => values.reduce((total, value) => total + value, 0);

/** @param {GridSize} size */
export function elementwise(size) {
  const reference = (/** @type {number} */ x) => x / (1 + Math.exp(-(x * 1.5 + 0.25))) - 1;
  return stream(
    size,
    (_, x) => () => x.mul(1.5).add(0.25).sigmoid().mul(x).sub(1),
    rowEquals((row) => row.map(reference)),
  );
}

/** @param {GridSize} size */
export function softmax(size) {
  const reference = (/** @type {number[]} */ row) => {
    const total = sum(row.map(Math.exp));
    return row.map((x) => Math.exp(x) / total);
  };
  return stream(size, (_, x) => () => x.softmax(), rowEquals(reference));
}

/** @param {GridSize} size */
export function rmsNorm(size) {
  const reference = (/** @type {number[]} */ row) => {
    const rms = Math.sqrt(sum(row.map((x) => x * x)) / row.length + 1e-5);
    return row.map((x) => x / rms);
  };
  return stream(size, (_, x) => () => x.rmsNorm(), rowEquals(reference));
}

/** @param {GridSize} size */
export function setRows(size) {
  // An odd stride visits each of a power of two of rows once, and this one leaves the last in place.
  const order = Int32Array.from({ length: size.rows }, (_, row) => ((row + 1) * 4099 - 1) % size.rows);
  /** @type {Tensor} */
  let table;
  const build = (/** @type {Runtime} */ rt, /** @type {Tensor} */ x) => {
    table = rt.tensor(new Float32Array(x.size), { shape: x.shape });
    const indices = rt.tensor(order);
    return () => table.setRows(indices, x).slice(0, 0, 1);
  };
  return stream(size, build, async (_, row) => ensureClose(await lastRow(table, size.width), row, 0));
}

/** @param {GridSize} size */
export function countEqual(size) {
  const build = (/** @type {Runtime} */ rt, /** @type {Tensor} */ x, /** @type {Float32Array} */ values) => {
    const bits = new Int32Array(values.buffer);
    const changed = bits.slice();
    for (let i = 0; i < changed.length; i += 4) changed[i] ^= 1;
    const [a, b] = [bits, changed].map((data) => rt.tensor(data, { shape: x.shape }));
    return () => a.countEqual(b);
  };
  return stream(size, build, async (result) => {
    const [count] = await result.read();
    ensure(Number(count) === size.rows * size.width * 0.75, `counted ${count}`);
  });
}

/** @param {GridSize} size */
export function argsort(size) {
  const { values, check } = sortRows(size);
  const build = (/** @type {Runtime} */ rt) => {
    const x = rt.tensor(values, { shape: [size.rows, size.width] });
    return () => [x.argsort()];
  };
  return timeGraph(
    size,
    (ms) => ms,
    build,
    async ([result]) => check(await lastRow(result, size.width)),
  );
}

/** @param {import('./problems.mjs').ConvSize & Flags} size */
export function conv(size) {
  const chains = resnetConvolutions(size);
  const build = (/** @type {Runtime} */ rt) => {
    const graphs = chains.map(({ shape, values, filters }) => {
      const image = rt.tensor(values, { shape });
      const weights = filters.map((filter) => rt.tensor(filter.values, { shape: filter.shape }));
      return () =>
        filters.reduce(
          (x, { stride, padding }, index) => x.conv2d(weights[index], undefined, { stride, padding }),
          image,
        );
    });
    return () => graphs.map((graph) => graph());
  };
  return timeGraph(
    size,
    (ms) => ms,
    build,
    async (results) => {
      for (const [index, { check }] of chains.entries()) {
        check(/** @type {Float32Array} */ (await results[index].slice(0, 0, 1).read()));
      }
    },
  );
}

/** @param {{ tiny: boolean } & Flags} size */
export async function resnet(size) {
  const build = (/** @type {Runtime} */ rt) => {
    /** @type {import('./resnet.mjs').Ops<Tensor>} */
    const ops = {
      constant: ({ values, shape }) => rt.tensor(values, { shape }),
      conv: (x, weight, bias, stride, padding) => x.conv2d(weight, bias, { stride, padding }),
      relu: (x) => x.relu(),
      add: (a, b) => a.add(b),
      maxPool: (x) => x.maxPool2d({ kernelSize: 3, stride: 2, padding: 1 }),
      average: (x) => x.mean([2, 3]),
      linear: (x, weight, bias) => x.linear(weight, bias),
    };
    const [forward, x] = [resnet18(ops, size.tiny), ops.constant(picture(size.tiny))];
    return () => [forward(x)];
  };
  let witness = [0];
  const keep = async (/** @type {Tensor[]} */ [logits]) => {
    witness = unit(/** @type {Float32Array} */ (await logits.read()));
  };
  return { ...(await timeGraph(size, (ms) => ms, build, keep)), witness };
}

/** @param {number} [threads] */
function onnx(threads) {
  if (!threads) hideMatrices();
  return import('weftml/onnx');
}

/** @param {import('./exported.mjs').Size} size */
export const exported = async (size) => steady(await onnx(size.threads), size);
/** @param {import('./exported.mjs').Size} size */
export const firstResult = (size) => first(onnx, size);
