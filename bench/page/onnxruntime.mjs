// onnxruntime-web's WebGPU provider, with inputs and outputs on the GPU, at the best of its settings for each row.
// Rows with threads run on its wasm provider instead.
import { env, InferenceSession, Tensor } from '/peers/onnxruntime-web/dist/ort.webgpu.min.mjs';
import { first, steady } from './exported.mjs';
import { time, unit } from './measure.mjs';
import { constant, model, node, port } from './onnx.mjs';
import { matmulChain, resnetConvolutions, sentences } from './problems.mjs';
import { picture, resnet18 } from './resnet.mjs';
import { readBack, storage } from './webgpu.mjs';

/** @typedef {{ values: ArrayBufferView<ArrayBuffer>, dataType: string, dims: number[] }} Feed */
/** @typedef {{ enableGraphCapture: boolean, preferredLayout?: string }} Settings */

env.webgpu.powerPreference = 'high-performance';
const CAPTURE = [{ enableGraphCapture: false }, { enableGraphCapture: true }];

/** @param {Uint8Array} bytes @param {Record<string, Feed>} inputs @param {Settings} settings @param {number} repeats */
async function timeSession(bytes, inputs, { enableGraphCapture, ...provider }, repeats) {
  const executionProviders = [{ name: 'webgpu', validationMode: 'disabled', ...provider }];
  const session = await InferenceSession.create(bytes, {
    executionProviders,
    enableGraphCapture,
    preferredOutputLocation: 'gpu-buffer',
  });
  const device = await env.webgpu.device;
  const feeds = {};
  for (const [name, { values, ...type }] of Object.entries(inputs)) {
    // Integer inputs feed nodes that run on the CPU.
    const onCpu = type.dataType === 'int64' && !enableGraphCapture;
    feeds[name] = onCpu ? new Tensor('int64', values, type.dims) : Tensor.fromGpuBuffer(storage(device, values), type);
  }
  let outputs = [];
  const work = async () => {
    for (let call = 0; call < repeats; call++) {
      if (!enableGraphCapture) for (const output of outputs) output.dispose();
      outputs = Object.values(await session.run(feeds));
    }
    await readBack(device, outputs.at(-1).gpuBuffer, 0, 4);
  };
  try {
    const times = await time(work, (ms) => ms / repeats);
    const sizes = outputs.map(({ size, type }) => size * (type === 'float16' ? 2 : 4));
    return {
      times,
      results: await Promise.all(outputs.map((output, index) => readBack(device, output.gpuBuffer, 0, sizes[index]))),
    };
  } finally {
    for (const feed of Object.values(feeds)) if (feed.location === 'gpu-buffer') feed.gpuBuffer.destroy();
    await session.release();
  }
}

/** The build with no WebGPU is the one that its CPU users get. @param {Uint8Array} bytes @param {Record<string, Feed>} inputs @param {number} threads */
async function timeOnCpu(bytes, inputs, threads) {
  const wasm = await import('/peers/onnxruntime-web/dist/ort.wasm.min.mjs');
  wasm.env.wasm.numThreads = threads;
  const session = await wasm.InferenceSession.create(bytes);
  const tensor = ({ values, dataType, dims }) => new wasm.Tensor(dataType, values, dims);
  const feeds = Object.fromEntries(Object.entries(inputs).map(([name, feed]) => [name, tensor(feed)]));
  let outputs = [];
  const work = async () => {
    outputs = Object.values(await session.run(feeds));
  };
  const times = await time(work, (ms) => ms);
  await session.release();
  return { times, results: outputs.map(({ data }) => data.slice().buffer), note: 'wasm' };
}

/**
 * The fastest of the settings that run and pass `check`.
 * @param {Uint8Array} bytes @param {Record<string, Feed>} inputs @param {Settings[]} choices @param {number} repeats
 * @param {(results: ArrayBuffer[]) => void} check
 */
async function fastest(bytes, inputs, choices, repeats, check) {
  const runs = [];
  const failures = [];
  for (const settings of choices) {
    try {
      const { times, results } = await timeSession(bytes, inputs, settings, repeats);
      check(results);
      const note = [settings.enableGraphCapture ? 'graph capture' : 'no capture', settings.preferredLayout ?? []]
        .flat()
        .join(', ');
      runs.push({ times, results, note, median: times.toSorted((a, b) => a - b)[times.length >> 1] });
    } catch (error) {
      console.warn(JSON.stringify(settings), String(error));
      failures.push(error);
    }
  }
  if (runs.length === 0) throw failures[0];
  return runs.sort((a, b) => a.median - b.median)[0];
}

/** @param {import('./problems.mjs').MatmulSize} size */
export async function matmul(size) {
  const { a, b, shape, toTeraflops, check } = matmulChain(size);
  const [Values, dataType] = size.dtype === 'f16' ? [Float16Array, 'float16'] : [Float32Array, 'float32'];
  const bytes = model({
    nodes: Array.from({ length: size.chain }, (_, step) => node('MatMul', [`a${step}`, 'b'], `a${step + 1}`)),
    inputs: ['a0', 'b'].map((name) => port(name, size.dtype, shape)),
    outputs: [port(`a${size.chain}`, size.dtype, shape)],
  });
  const inputs = {
    a0: { values: new Values(a), dataType, dims: shape },
    b: { values: new Values(b), dataType, dims: shape },
  };
  const checkLastRow = ([result]) => check(new Values(result).subarray(-size.n));
  const { times, results, note } = await (size.threads
    ? timeOnCpu(bytes, inputs, size.threads)
    : fastest(bytes, inputs, CAPTURE, size.repeats, checkLastRow));
  checkLastRow(results);
  return { samples: times.map(toTeraflops), note };
}

/** @param {import('./problems.mjs').ConvSize} size */
export async function conv(size) {
  const chains = resnetConvolutions(size);
  const graph = { nodes: [], constants: [], inputs: [], outputs: [] };
  const inputs = {};
  for (const [chain, { shape, values, filters }] of chains.entries()) {
    const x = (step) => `x${chain}_${step}`;
    inputs[x(0)] = { values, dataType: 'float32', dims: shape };
    graph.inputs.push(port(x(0), 'f32', shape));
    graph.outputs.push(port(x(filters.length), 'f32'));
    for (const [step, filter] of filters.entries()) {
      const lists = { strides: Array(2).fill(filter.stride), pads: Array(4).fill(filter.padding) };
      graph.constants.push(constant(`w${x(step)}`, filter.shape, filter.values));
      graph.nodes.push(node('Conv', [x(step), `w${x(step)}`], x(step + 1), lists));
    }
  }
  const choices = ['NHWC', 'NCHW'].flatMap((preferredLayout) =>
    CAPTURE.map((capture) => ({ ...capture, preferredLayout })),
  );
  const { times, note } = await fastest(model(graph), inputs, choices, size.repeats, (results) => {
    for (const [index, { check }] of chains.entries()) check(new Float32Array(results[index]));
  });
  return { samples: times, note };
}

/** The time leaves out tokenizing and pooling. @param {import('./problems.mjs').EmbedSize} size */
export async function embed(size) {
  const { ids } = await sentences(size);
  const bytes = await (await fetch('/models/Xenova/all-MiniLM-L6-v2/onnx/model.onnx')).bytes();
  const feed = (values) => ({
    values: BigInt64Array.from(values, BigInt),
    dataType: 'int64',
    dims: [size.texts, size.tokens],
  });
  const inputs = {
    input_ids: feed(ids),
    attention_mask: feed(ids.map(() => 1)),
    token_type_ids: feed(ids.map(() => 0)),
  };
  // The runner checks the witness against Weft's.
  const { times, results, note } = await (size.threads
    ? timeOnCpu(bytes, inputs, size.threads)
    : fastest(bytes, inputs, CAPTURE, 1, () => {}));
  const states = new Float32Array(results[0]);
  const sums = Array(states.length / ids.length).fill(0);
  for (let i = 0; i < size.tokens * sums.length; i++) sums[i % sums.length] += states[i];
  return { samples: times, note, witness: unit(sums) };
}

/** @param {{ tiny: boolean, threads: number }} size */
export async function resnet({ tiny, threads }) {
  const [nodes, constants] = [[], []];
  const add = (type, inputs, settings) => {
    const name = `value${nodes.length}`;
    nodes.push(node(type, inputs, name, settings));
    return name;
  };
  const window = (stride, padding) => ({ strides: Array(2).fill(stride), pads: Array(4).fill(padding) });
  const ops = {
    constant({ shape, values }) {
      const name = `weight${constants.length}`;
      constants.push(constant(name, shape, values));
      return name;
    },
    conv: (x, weight, bias, stride, padding) => add('Conv', [x, weight, bias], window(stride, padding)),
    relu: (x) => add('Relu', [x]),
    add: (a, b) => add('Add', [a, b]),
    maxPool: (x) => add('MaxPool', [x], { kernel_shape: [3, 3], ...window(2, 1) }),
    average: (x) => add('Flatten', [add('GlobalAveragePool', [x])]),
    linear: (x, weight, bias) => add('Gemm', [x, weight, bias], { transB: 1 }),
  };
  const [{ shape, values }, logits] = [picture(tiny), resnet18(ops, tiny)('x')];
  const bytes = model({ nodes, constants, inputs: [port('x', 'f32', shape)], outputs: [port(logits, 'f32')] });
  const { times, results, note } = await timeOnCpu(bytes, { x: { values, dataType: 'float32', dims: shape } }, threads);
  return { samples: times, note, witness: unit(new Float32Array(results[0])) };
}

/** @param {number} [threads] */
const buildFor = (threads) => import(`/peers/onnxruntime-web/dist/ort.${threads ? 'wasm' : 'webgpu'}.min.mjs`);
/** @param {import('./exported.mjs').Size} size */
export const exported = async (size) => steady(await buildFor(size.threads), size);
/** @param {import('./exported.mjs').Size} size */
export const firstResult = (size) => first(buildFor, size);
