// What stands behind an `InferenceSession`: onnxruntime's tensors in, and onnxruntime's tensors out.
import { type InferenceSession, type InferenceSessionHandler, Tensor as OrtTensor } from 'onnxruntime-common';
import { boolean, type Check, checkOptions, describe, invalid, mismatch } from '../check.js';
import { unsupported } from '../files/file.js';
import { handleOf } from '../handle.js';
import type { Tensor } from '../tensor.js';
import { OnnxModel } from '../wasm/weft.js';
import { checkFeed, type Feed, type Graph, type Port } from './graph.js';
import { SAME_BYTES } from './types.js';

/** Options that only tune onnxruntime, by their names with spaces between. */
export function ignored(names: string): Record<never, never> {
  return Object.fromEntries(names.split(' ').map((name) => [name, () => undefined]));
}

export function refused(remedy: string): Check<never> {
  return (_, what) => {
    throw unsupported(`${what} is not supported; ${remedy}`);
  };
}

const RUN_OPTIONS = { terminate: boolean, ...ignored('logSeverityLevel logVerbosityLevel tag extra') };
/** More data than this goes straight to the device, and not through the wasm's heap, which never shrinks. */
const LARGE_FEED_BYTES = 1 << 16;
/** Those that `Tensor.fromGpuBuffer` takes, and whose bytes are Weft's. */
const GPU_TYPES = ['float32', 'float16', 'int32', 'int64', 'uint32', 'uint8', 'bool'];
const WORD_BYTES = 4;

/** The tensors behind the outputs that stayed on the GPU, which can be fed again with no copy. */
const lent = new WeakMap<GPUBuffer, Tensor>();

function bytesOf({ data }: OrtTensor): Uint8Array {
  const { buffer, byteOffset, byteLength } = data as ArrayBufferView;
  return new Uint8Array(buffer, byteOffset, byteLength);
}

async function download(tensor: Tensor, type: OrtTensor.Type): Promise<OrtTensor.DataType> {
  const held = await tensor.readBytes();
  const { buffer } = SAME_BYTES[type] ? held : OnnxModel.encode(type, held);
  const empty = new OrtTensor(
    type as 'uint8',
    type === 'float16' ? (new Uint16Array() as never) : type.endsWith('int4') ? new Uint8Array() : [],
  );
  return new (empty.data.constructor as Uint8ArrayConstructor)(buffer as ArrayBuffer);
}

function metadata([name, type, shape]: Port): InferenceSession.ValueMetadata {
  return { name, isTensor: true, type: type as OrtTensor.Type, shape: shape ?? [] };
}

export class Session implements InferenceSessionHandler {
  readonly inputMetadata: InferenceSession.ValueMetadata[];
  readonly outputMetadata: InferenceSession.ValueMetadata[];
  readonly inputNames: string[];
  readonly outputNames: string[];
  readonly #staysOnGpu: boolean[];

  constructor(
    private readonly graph: Graph,
    locations: string | Map<string, string>,
  ) {
    [this.inputMetadata, this.outputMetadata] = [graph.inputs.map(metadata), graph.outputs.map(metadata)];
    [this.inputNames, this.outputNames] = [graph.inputs, graph.outputs].map((ports) => ports.map(([name]) => name));
    const lacking = [...graph.inputs, ...graph.outputs].find(([, type]) => /^(bfloat16|u?int2)$/.test(type));
    if (lacking)
      throw unsupported(`onnxruntime's Tensor has no type ${lacking[1]}, as ${lacking[0]} needs; use loadOnnx`);
    const locationOf = (name: string) => (typeof locations === 'string' ? locations : locations.get(name));
    this.#staysOnGpu = graph.outputs.map(([name, type]) => {
      if (locationOf(name) !== 'gpu-buffer') return false;
      this.#checkGpuType(`preferredOutputLocation: ${describe(name)}`, type);
      return true;
    });
  }

  #checkGpuType(what: string, type: string): void {
    if (this.graph.context.machine)
      throw invalid(`${what} cannot be in a GPU buffer, since this session is on the CPU`);
    if (!GPU_TYPES.includes(type)) throw unsupported(`${what} cannot be in a GPU buffer, since it is ${type}`);
  }

  /** Adds the tensors that it makes to `made`. */
  #feed(port: Port, value: OrtTensor, made: Tensor[]): Feed {
    const [{ context }, what] = [this.graph, `run: the input ${describe(port[0])}`];
    // Not `instanceof`: libraries such as Transformers.js have their own copy of the class.
    if (!Array.isArray(value?.dims)) throw mismatch(what, 'a Tensor', value);
    const { type, dims, location = 'cpu' } = value;
    checkFeed('run', port, type, dims);
    const dtype = SAME_BYTES[type];
    if (location === 'gpu-buffer') {
      this.#checkGpuType(what, type);
      const own = lent.get(value.gpuBuffer);
      const isSame = own?.dtype === dtype && own?.shape.join() === dims.join();
      if (own && isSame) return handleOf(own, 'run', what, context).id;
      made.push(context.runtime.fromBuffer({ buffer: value.gpuBuffer }, { shape: dims, dtype }));
    } else if (!location.startsWith('cpu')) {
      throw location === 'none' ? invalid(`${what} was disposed`) : unsupported(`${what} is in a ${location}`);
    } else if (dtype && dtype !== 'bool' && bytesOf(value).length > LARGE_FEED_BYTES) {
      made.push(context.wrap(context.session.upload(bytesOf(value), Uint32Array.from(dims), dtype, dtype, '')));
    } else {
      return [bytesOf(value), dims];
    }
    return handleOf(made.at(-1), 'run').id;
  }

  async run(
    feeds: Record<string, OrtTensor>,
    fetches: Record<string, OrtTensor | null>,
    options: InferenceSession.RunOptions,
  ): Promise<Record<string, OrtTensor>> {
    if (checkOptions('run', options, RUN_OPTIONS).terminate) throw invalid('run: terminate is set');
    const made: Tensor[] = [];
    try {
      const fed = this.graph.named('run', feeds).map(([port, value]) => this.#feed(port, value, made));
      const outputs = await this.graph.run('run', fed);
      made.push(...outputs);
      const fetched = this.outputNames.flatMap((name, nth) => (Object.hasOwn(fetches, name) ? [nth] : []));
      const results = fetched.map(async (nth): Promise<[string, OrtTensor]> => {
        const [[name, type], tensor] = [this.graph.outputs[nth] as [string, OrtTensor.Type, unknown], outputs[nth]];
        const target = fetches[name];
        if (target) return [name, await this.#fill(`run: the fetch ${describe(name)}`, target, tensor, type)];
        if (this.#staysOnGpu[nth]) return [name, await this.#lend(tensor, type)];
        return [name, new OrtTensor(type as 'uint8', (await download(tensor, type)) as Uint8Array, [...tensor.shape])];
      });
      return Object.fromEntries(await Promise.all(results));
    } finally {
      for (const tensor of made) tensor.dispose();
    }
  }

  async #lend(output: Tensor, type: OrtTensor.Type): Promise<OrtTensor> {
    const { context } = this.graph;
    const tensor = context.wrap(context.session.duplicate(handleOf(output, 'run').id));
    const { buffer } = tensor.gpuBuffer();
    lent.set(buffer, tensor);
    const dispose = (): void => {
      if (lent.get(buffer) === tensor) lent.delete(buffer);
      tensor.dispose();
    };
    await tensor.ready();
    const [dataType, dims] = [type as 'uint8', [...tensor.shape]];
    return OrtTensor.fromGpuBuffer(buffer, {
      dataType,
      dims,
      download: () => download(tensor, type) as Promise<Uint8Array>,
      dispose,
    });
  }

  /** Puts an output into a tensor that the caller made for it. */
  async #fill(what: string, target: OrtTensor, output: Tensor, type: OrtTensor.Type): Promise<OrtTensor> {
    if (target.type !== type || target.dims.join() !== output.shape.join()) {
      throw invalid(
        `${what} must be ${type} [${output.shape.join(', ')}], but is ${target.type} [${target.dims.join(', ')}]`,
      );
    }
    if (target.location !== 'gpu-buffer') {
      (target.data as Uint8Array).set((await download(output, type)) as Uint8Array);
      return target;
    }
    this.#checkGpuType(what, type);
    const [{ device }, { buffer, offset, size }] = [this.graph.context.runtime, output.gpuBuffer()];
    const bytes = Math.ceil(size / WORD_BYTES) * WORD_BYTES;
    if (target.gpuBuffer.size < bytes || !(target.gpuBuffer.usage & GPUBufferUsage.COPY_DST)) {
      throw invalid(`${what} needs a buffer of ${bytes} bytes with the usage COPY_DST`);
    }
    this.graph.context.session.entrust(handleOf(output, 'run').id, () => {
      const encoder = device.createCommandEncoder({ label: 'fetch' });
      encoder.copyBufferToBuffer(buffer, offset, target.gpuBuffer, 0, bytes);
      device.queue.submit([encoder.finish()]);
    });
    await output.ready();
    return target;
  }

  async dispose(): Promise<void> {
    this.graph.dispose();
  }

  startProfiling(): void {
    throw unsupported("startProfiling is not supported; use loadOnnx with the runtime's own profile");
  }

  endProfiling(): void {}
}
