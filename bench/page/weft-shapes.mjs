// Weft on the table of shapes. `bench/pytorch.py` has the same inputs, ops and method.
import { ensure, hashedValues, timeRepeated, unit, WARM_UP_MS } from './measure.mjs';
import { runtimeFor } from './runtime.mjs';

/** @typedef {import('weftml').Tensor} Tensor */
/** @typedef {import('weftml').Runtime} Runtime */
/** @typedef {import('../shapes.mjs').Problem} Problem */

/** Long enough that the read-back which ends a sample weighs about 2%. */
const SAMPLE_MS = 60;
const SAMPLES = 3;
const WITNESSES = 251;

/** The ops that are not a method which takes the other inputs and then the options. @type {Record<string, (inputs: any[], options: any, rt: Runtime) => Tensor>} */
const CALLS = {
  gram: ([x]) => x.transpose(0, 1).matmul(x),
  permute: ([x], { axes }) => x.permute(axes).clone(),
  concat: (parts, { axis }, rt) => rt.concat(parts, axis),
  groupNorm: ([x, weight, bias], { groups }) => x.groupNorm(groups, weight, bias),
  sort: ([x]) => x.sort().values,
  topK: ([x], { k }) => x.topK(k).values,
  pad: ([x], { padding, mode }) => x.pad(padding, { mode }),
  roll: ([x], { shifts, axes }) => x.roll(shifts, axes),
  flip: ([x], { axes }) => x.flip(axes),
  randn: (_, { shape }, rt) => rt.randn(shape),
  scatterAdd: ([x, indices], { bins }, rt) => rt.zeros([bins]).scatterAdd(0, indices, x),
};

/** @param {Runtime} rt @param {Problem} problem @param {any[]} inputs @returns {Tensor} */
function apply(rt, { op, options }, inputs) {
  if (CALLS[op]) return CALLS[op](inputs, options, rt);
  const [x, ...others] = inputs;
  if ('axis' in options) return x[op](options.axis);
  const bias = op.startsWith('conv') ? [undefined] : [];
  return x[op](...others, ...bias, ...(Object.keys(options).length > 0 ? [options] : []));
}

/** The multiply-adds of the plain algorithm. @param {Problem} problem @param {Tensor[]} inputs @param {Tensor} result */
function multiplyAdds({ op, options }, [x, other], result) {
  if (op.startsWith('convTranspose')) return (x.size * other.size) / other.shape[0];
  if (op.startsWith('conv')) return (result.size * other.size) / other.shape[0];
  if (op === 'attention') return result.size * other.shape[2] * (options.causal ? 1 : 2);
  if (op === 'gram') return result.size * x.shape[0];
  return op === 'matmul' || op === 'linear' ? result.size * x.shape[x.shape.length - 1] : 0;
}

/** @type {Runtime | undefined} */
let kept;

/** @param {Problem & { profile: boolean }} problem */
export async function shape(problem) {
  kept ??= await runtimeFor({});
  const [rt, idleSince] = [kept, performance.now()];
  /** @type {Tensor[]} */
  const inputs = problem.inputs.map((sizes, seed) => rt.tensor(hashedValues(sizes, seed), { shape: sizes }));
  const { bins } = problem.options;
  if (bins)
    inputs.push(rt.tensor(Int32Array.from(hashedValues(problem.inputs[0], 1), (value) => ((value + 1) * bins) / 2)));
  const graph = rt.compile(() => apply(rt, problem, inputs));
  let result = graph();
  const work = async (/** @type {number} */ calls) => {
    for (let call = 0; call < calls; call++) {
      result.dispose();
      result = graph();
    }
    const step = Math.ceil(result.size / WITNESSES) | 1;
    const witness = rt.scope(() => result.reshape([-1]).slice(0, 0, result.size, step));
    return witness.read().finally(() => witness.dispose());
  };
  const first = Array.from(/** @type {Float32Array} */ (await work(1)));
  // Random numbers differ between engines.
  const witness = inputs.length > 0 ? unit(first) : undefined;
  ensure(witness || Math.abs(Math.hypot(...first) / Math.sqrt(first.length) - 1) < 0.25, 'the variance is not 1');
  // The longer the GPU was idle, the longer it needs to reach its full clock.
  const warmAt = performance.now() + Math.min((performance.now() - idleSince) / 4, WARM_UP_MS);
  while (performance.now() < warmAt) await work(20);
  const samples = await timeRepeated(work, { calls: 20, trials: 2, samples: SAMPLES, ms: SAMPLE_MS });
  const profile = problem.profile ? await rt.profile(() => work(1)) : undefined;
  const bytes = [result, ...inputs].reduce((sum, { size }) => sum + 4 * size, 0);
  const cost = { bytes, flops: 2 * multiplyAdds(problem, inputs, result) };
  for (const held of [graph, result, ...inputs]) held.dispose();
  return { samples, witness, profile, cost };
}
