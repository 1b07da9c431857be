// Compiles a model's shaders while its weights are still arriving.
//
// A plan makes its pipelines one after another, on the thread that also takes the uploads. Pipelines that are asked for
// asynchronously compile side by side on other threads, and while they live, the browser hands them out again at once.
import { contextOf } from '../context.js';
import { breathe } from '../files/tasks.js';
import type { Runtime } from '../runtime.js';
import { ModelWeights, TextGenerator } from '../wasm/weft.js';
import type { Description } from './describe.js';

type Shader = [label: string, code: string, layout: [binding: number, visibility: number, GPUBufferBindingType][]];

const LAYER = /^blk\.(\d+)\./;

/** A model with no memory and few layers, whose plans have the same shaders: one layer of each kind, and the ends. */
function standIn(runtime: Runtime, { config, plan }: Description, kvType: string): TextGenerator {
  const { session } = contextOf(runtime, 'loadModel: runtime');
  const tensors = [...plan.placements.values()].filter(({ expert }) => !expert);
  const kinds = config.windows.map((window) => [String(window)]);
  for (const { name, dtype } of tensors) kinds[Number(LAYER.exec(name)?.[1])]?.push(name.replace(LAYER, dtype));
  const keys = kinds.map((kind) => kind.sort().join());
  const layers = [...keys.keys()].filter((i) => i === 0 || i === keys.length - 1 || keys.indexOf(keys[i], 1) === i);

  const weights = new ModelWeights();
  try {
    for (const { name, shape, dtype } of tensors) {
      const renamed = name.replace(LAYER, (_, layer) => `blk.${layers.indexOf(Number(layer))}.`);
      if (!renamed.startsWith('blk.-1.')) weights.addStandIn(session, renamed, Uint32Array.from(shape), dtype);
    }
    const windows = layers.map((layer) => config.windows[layer]);
    return new TextGenerator(session, { ...config, layers: layers.length, windows }, weights, kvType);
  } finally {
    weights.free();
  }
}

function compile(device: GPUDevice, [label, code, layout]: Shader): Promise<GPUComputePipeline> {
  const entries = layout.map(([binding, visibility, type]) => ({ binding, visibility, buffer: { type } }));
  const bindGroupLayouts = [device.createBindGroupLayout({ label, entries })];
  return device.createComputePipelineAsync({
    label,
    layout: device.createPipelineLayout({ label, bindGroupLayouts }),
    compute: { module: device.createShaderModule({ label, code }), entryPoint: 'main' },
  });
}

/** Gives the pipelines, for the model to keep. It never fails: what is wrong here is reported by the real run. */
export async function warmUp(
  runtime: Runtime,
  description: Description,
  kvType: string,
  signal: AbortSignal,
): Promise<unknown[]> {
  const pipelines = new Map<string, Promise<unknown>>();
  let generator: TextGenerator | undefined;
  try {
    // A software adapter has no cores to spare for shaders that may never run.
    if (description.config.pooling || runtime.device.adapterInfo?.isFallbackAdapter) return [];
    generator = standIn(runtime, description, kvType);
    for (let plan = 0; !signal.aborted; plan++) {
      await breathe();
      const shaders: Shader[] | undefined = generator.shaders(plan);
      if (!shaders) break;
      for (const shader of shaders) {
        if (!pipelines.has(shader[1]))
          pipelines.set(
            shader[1],
            compile(runtime.device, shader).catch(() => {}),
          );
      }
    }
  } catch {
    // The pipelines so far are still of use.
  } finally {
    generator?.free();
  }
  return Promise.all(pipelines.values());
}
