// Runs the cases that scripts/onnx/ writes. It needs only `fetch` and the package.
import { arrayOf, ortFeeds } from '../../scripts/onnx/cases.mjs';

/** The types that onnxruntime's `Tensor` lacks, whose cases go through `loadOnnx`. */
const WEFT_ONLY = /^(bfloat16|u?int2)$/;

function fromHalf(bits) {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? Number.NaN : sign * Infinity;
  return sign * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction);
}

function numbers(type, data) {
  const array = arrayOf({ type, data });
  if (type === 'bfloat16') return new Float32Array(Uint32Array.from(array, (bits) => bits << 16).buffer);
  return type === 'float16' ? Float32Array.from(array, fromHalf) : array;
}

/** What is wrong with an output, if anything. */
export function difference(found, expected, { rtol = 0, atol = 0, error }) {
  const [kind, wanted] = [found, expected].map(({ type, dims }) => `${type} [${dims}]`);
  if (kind !== wanted) return `${kind} is not ${wanted}`;
  const [values, right] = [found, expected].map(({ type, data }) => numbers(type, data));
  const isFloat = expected.type.includes('float');
  if (isFloat && error !== undefined) {
    const length = (term) => Math.sqrt(right.reduce((sum, value, index) => sum + term(value, index) ** 2, 0));
    const share = length((value, index) => value - values[index]) / (length((value) => value) || 1);
    return share <= error ? undefined : `the error is ${share}`;
  }
  // As in ONNX's own runner, which allows bfloat16 two steps of its own.
  const relative = expected.type === 'bfloat16' ? Math.max(rtol, 2 ** -6) : rtol;
  const isNear = (a, b) => isFloat && Number.isFinite(b) && Math.abs(a - b) <= atol + relative * Math.abs(b);
  const at = right.findIndex(
    (b, index) => !(values[index] === b || Object.is(values[index], b) || isNear(values[index], b)),
  );
  return at < 0 ? undefined : `value ${at} is ${values[at]}, not ${right[at]}`;
}

export async function bySession(ort, provider, { model, feeds }) {
  const session = await ort.InferenceSession.create(model, { executionProviders: [provider] });
  try {
    const results = await session.run(ortFeeds(ort, feeds));
    return session.outputNames.map((name) => results[name]);
  } finally {
    await session.release();
  }
}

/** Two bits a value, from the low bits up, as bytes with a sign if the type has one. */
function unpacked({ type, dims, data }) {
  const count = dims.reduce((product, size) => product * size, 1);
  const code = (index) => (data[index >> 2] >> (2 * (index & 3))) & 3;
  return Uint8Array.from({ length: count }, (_, index) => (type === 'int2' ? (code(index) << 30) >> 30 : code(index)));
}

const held = (tensor) => (tensor.type.endsWith('int2') ? { ...tensor, data: unpacked(tensor) } : tensor);

async function byFunction(ort, rt, { model, feeds, outputs }) {
  const run = await ort.loadOnnx(rt, model);
  try {
    const tensor = ({ name, dtype }) => {
      const { type, dims: shape, data } = held(feeds[name]);
      const values = type === 'int2' ? new Int8Array(data) : numbers(type, data);
      return [name, rt.tensor(values, { shape, dtype })];
    };
    const results = await run(Object.fromEntries(run.inputs.map(tensor)));
    const read = async ({ type }, nth) => {
      const result = results[run.outputs[nth].name];
      return { type, dims: result.shape, data: await result.readBytes() };
    };
    return await Promise.all(outputs.map(read));
  } finally {
    run.dispose();
  }
}

/** Sorts cases into those that pass, those that are refused as unsupported, and those that are wrong. */
export async function runCases(ort, rt, cases) {
  const [passed, refused, wrong] = [[], [], []];
  for (const it of cases) {
    const needsWeft = [...Object.values(it.feeds), ...it.outputs].some(({ type }) => WEFT_ONLY.test(type));
    try {
      const found = await (needsWeft ? byFunction(ort, rt, it) : bySession(ort, rt.info.backend, it));
      const fault = it.outputs.map((expected, nth) => difference(found[nth], held(expected), it)).find(Boolean);
      if (fault) wrong.push(`${it.name}: ${fault}`);
      else passed.push(it.name);
    } catch (error) {
      (error.code === 'unsupported' ? refused : wrong).push(`${it.name}: ${error.message}`);
    }
  }
  return { passed, refused, wrong };
}
