import { checkOptions, isPlainObject, mismatch, refuseSurplus, signal } from '../check.js';
import { contextOf, disposeSymbol } from '../context.js';
import type { DType } from '../dtype.js';
import { DOWNLOAD_OPTIONS } from '../files/open-weights.js';
import { follow } from '../files/tasks.js';
import type { DownloadOptions } from '../files/types.js';
import { handleOf } from '../handle.js';
import type { Runtime } from '../runtime.js';
import type { Tensor } from '../tensor.js';
import { type ExternalData, externalData, OnnxFiles, type OnnxSource } from './files.js';
import { checkFeed, dimensionOverrides, Graph, type Port } from './graph.js';
import { holderOf } from './types.js';

/** An input or output of a model. */
export interface OnnxValueInfo {
  readonly name: string;
  readonly dtype: DType;
  /** A free axis has its name, which may be empty. Absent if the file leaves the rank open. */
  readonly shape?: readonly (number | string)[];
}

/** A function from a tensor for each input to a tensor for each output, by their names. */
export interface OnnxModel extends Disposable {
  (inputs: Readonly<Record<string, Tensor>>, options?: { signal?: AbortSignal }): Promise<Record<string, Tensor>>;
  readonly inputs: readonly OnnxValueInfo[];
  readonly outputs: readonly OnnxValueInfo[];
  /** Frees the weights. Results stay valid. */
  dispose(): void;
}

/** Options of `loadOnnx`. */
export interface OnnxOptions extends DownloadOptions {
  /** Files of weights that do not lie beside the model. */
  externalData?: readonly ExternalData[];
  /** Fixes the sizes of free axes, by their names. */
  freeDimensionOverrides?: Readonly<Record<string, number>>;
}

const OPTIONS = { ...DOWNLOAD_OPTIONS, externalData, freeDimensionOverrides: dimensionOverrides };
const CALL = 'an ONNX model';

/** Loads an ONNX model as a function of a runtime's tensors. */
export function loadOnnx(rt: Runtime, source: OnnxSource, options?: OnnxOptions): Promise<OnnxModel>;
export async function loadOnnx(
  rt: Runtime,
  source: OnnxSource,
  options?: OnnxOptions,
  ...surplus: unknown[]
): Promise<OnnxModel> {
  refuseSurplus('loadOnnx', surplus);
  contextOf(rt, 'loadOnnx: rt');
  const checked = checkOptions('loadOnnx', options, OPTIONS);
  const { cache = true, headers = {}, externalData = [], onProgress } = checked;
  const load = follow(checked.signal);
  try {
    load.signal.throwIfAborted();
    const access = { cache: cache ? 'write' : 'off', headers } as const;
    const files = new OnnxFiles('loadOnnx', source, externalData, access, load.signal, onProgress);
    return asFunction(await Graph.load(rt, files, checked.freeDimensionOverrides, load.signal));
  } catch (error) {
    // Ends the requests that the failure left running.
    load.abort();
    throw error;
  } finally {
    load.release();
  }
}

function asFunction(graph: Graph): OnnxModel {
  const model = async (inputs: Readonly<Record<string, Tensor>>, options?: unknown, ...surplus: unknown[]) => {
    refuseSurplus(CALL, surplus);
    graph.context.assertNotTracing(CALL);
    if (!isPlainObject(inputs)) throw mismatch(`${CALL}: the inputs`, 'an object of tensors', inputs);
    const feeds = graph.named(CALL, inputs).map(([[name, type, shape], tensor]) => {
      const { id } = handleOf(tensor, CALL, name, graph.context);
      checkFeed(CALL, [name, holderOf(type), shape], tensor.dtype, tensor.shape);
      return id;
    });
    const outputs = await graph.run(CALL, feeds, checkOptions(CALL, options, { signal }).signal);
    return Object.fromEntries(graph.outputs.map(([name], nth) => [name, outputs[nth]]));
  };
  const info = ([name, type, shape]: Port): OnnxValueInfo => ({ name, dtype: holderOf(type), ...(shape && { shape }) });
  const dispose = (): void => graph.dispose();
  const [inputs, outputs] = [graph.inputs.map(info), graph.outputs.map(info)];
  return Object.assign(model, { inputs, outputs, dispose, [disposeSymbol]: dispose });
}
