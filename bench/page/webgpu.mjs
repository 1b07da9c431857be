// Ceilings: what hand-written WebGPU reaches on this device.
import { ensureClose, time } from './measure.mjs';
import { randomFloats } from './random.mjs';

/** @typedef {{ tiny: boolean }} Size */

const USAGE = { mapRead: 1, copySource: 4, copyTarget: 8, storage: 128 };
const THREADS = 256;

async function requestAdapter() {
  const found = await navigator.gpu?.requestAdapter({ powerPreference: 'high-performance' });
  if (!found) throw new Error('Chromium offers no WebGPU adapter.');
  return found;
}

export async function adapter() {
  const { info, features } = await requestAdapter();
  const { vendor, architecture, description, subgroupMinSize } = info;
  return { vendor, architecture, description, subgroupMinSize, f16: features.has('shader-f16') };
}

/** Copies bytes of a buffer to the CPU, after everything submitted so far. @param {GPUDevice} device @param {GPUBuffer} source @param {number} offset @param {number} size */
export async function readBack(device, source, offset, size) {
  const staging = device.createBuffer({ size, usage: USAGE.mapRead | USAGE.copyTarget });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(source, offset, staging, 0, size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(USAGE.mapRead);
  const bytes = staging.getMappedRange().slice(0);
  staging.destroy();
  return bytes;
}

/** A storage buffer that holds `values`, repeated up to `size` bytes. @param {GPUDevice} device @param {ArrayBufferView<ArrayBuffer>} values */
export function storage(device, values, size = values.byteLength) {
  const buffer = device.createBuffer({ size, usage: USAGE.storage | USAGE.copySource | USAGE.copyTarget });
  for (let at = 0; at < size; at += values.byteLength) device.queue.writeBuffer(buffer, at, values);
  return buffer;
}

/**
 * Times `count` dispatches of a kernel from `input` to `output`, and gives the first output too.
 * @param {{ body: string, values: Float32Array<ArrayBuffer>, bytes?: number, groups: number, count: number }} kernel
 * @param {(ms: number, bytes: number) => number} toUnit
 */
async function timeKernel({ body, values, bytes = values.byteLength, groups, count }, toUnit) {
  const found = await requestAdapter();
  const { maxBufferSize, maxStorageBufferBindingSize } = found.limits;
  const device = await found.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
  const size = Math.min(bytes, 2 ** Math.floor(Math.log2(maxStorageBufferBindingSize)));
  const buffers = [storage(device, values, size), storage(device, new Float32Array(groups * THREADS))];
  const code = `
    @group(0) @binding(0) var<storage> input: array<vec4f>;
    @group(0) @binding(1) var<storage, read_write> output: array<f32>;
    @compute @workgroup_size(${THREADS}) fn main(@builtin(global_invocation_id) id: vec3u) { let thread = id.x; ${body} }`;
  const pipeline = device.createComputePipeline({
    layout: 'auto',
    compute: { module: device.createShaderModule({ code }) },
  });
  const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const bindings = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  let [first, dispatches] = [NaN, 0];
  const work = async () => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bindings);
    for (let i = 0; i < count; i++) pass.dispatchWorkgroups(groups);
    pass.end();
    device.queue.submit([encoder.finish()]);
    dispatches += count;
    [first] = new Float32Array(await readBack(device, buffers[1], 0, 4));
  };
  const samples = await time(work, (ms) => toUnit(ms, size));
  device.destroy();
  return { samples, first, dispatches, size };
}

/** @param {Size} size */
export async function bandwidth({ tiny }) {
  const [bytes, groups, count] = tiny ? [1 << 22, 16, 1] : [1 << 30, 8192, 100];
  const values = randomFloats(1 << 20, 1);
  const body = `var sum = vec4f();
    for (var i = thread; i < arrayLength(&input); i += ${groups * THREADS}u) { sum += input[i]; }
    output[thread] = dot(sum, vec4f(1));`;
  const { samples, first, size } = await timeKernel(
    { body, values, bytes, groups, count },
    (ms, size) => (count * size) / ms / 1e6,
  );
  let expected = 0;
  for (let at = 0; at < size / 4; at += groups * THREADS * 4) {
    for (let lane = 0; lane < 4; lane++) expected += values[(at + lane) % values.length];
  }
  ensureClose([first], [expected]);
  return { samples };
}

/** @param {Size} size */
export async function arithmetic({ tiny }) {
  const [groups, rounds, count] = tiny ? [2, 16, 1] : [8192, 256, 20];
  const chains = ['a', 'b', 'c', 'd'];
  // x·k + k settles at k / (1 - k), which is 1 for k = 0.5.
  const body = `let k = input[0];
    ${chains.map((x, index) => `var ${x} = k * f32(thread + ${index}u);`).join('')}
    for (var round = 0; round < ${rounds}; round++) { ${chains
      .map((x) => `${x} = fma(${x}, k, k);`)
      .join('')
      .repeat(8)} }
    output[thread] = dot(a + b + c + d, vec4f(1));`;
  const operations = count * groups * THREADS * rounds * 8 * chains.length * 4 * 2;
  const { samples, first } = await timeKernel(
    { body, values: new Float32Array(4).fill(0.5), groups, count },
    (ms) => operations / ms / 1e9,
  );
  ensureClose([first], [16]);
  return { samples };
}

/** @param {number} count @param {(ms: number) => number} toUnit */
async function increments(count, toUnit) {
  const kernel = { body: 'output[thread] += input[0].x;', values: new Float32Array(4).fill(1), groups: 1, count };
  const { samples, first, dispatches } = await timeKernel(kernel, toUnit);
  ensureClose([first], [dispatches], 0);
  return { samples };
}

/** @param {Size} size */
export function dispatch({ tiny }) {
  const count = tiny ? 20 : 4000;
  return increments(count, (ms) => (ms * 1000) / count);
}

export function roundTrip() {
  return increments(1, (ms) => ms);
}
