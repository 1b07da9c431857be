// Compiles a model's shaders while its weights are still arriving.
//
// A plan makes its pipelines one after another, on the thread that also takes the uploads. Pipelines that are asked for
// asynchronously compile side by side on other threads, and while they live, the browser hands them out again at once.
import { contextOf } from '../context.js';
import { breathe, nextTask } from '../files/tasks.js';
import type { Runtime } from '../runtime.js';
import { type ModelLoader, TextGenerator } from '../wasm/weft.js';
import type { Description } from './describe.js';

type Shader = [label: string, code: string, layout: [binding: number, visibility: number, GPUBufferBindingType][]];

/** A session of the model over weights that take no memory, whose plans have the same shaders as the real ones. */
async function placeholderSession(runtime: Runtime, loader: ModelLoader): Promise<TextGenerator> {
  await nextTask();
  const model = loader.placeholderModel(contextOf(runtime, 'loadModel: runtime').session);
  try {
    await breathe();
    return new TextGenerator(model);
  } finally {
    model.free();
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
  { loader, generates }: Description,
  signal: AbortSignal,
): Promise<unknown[]> {
  const pipelines = new Map<string, Promise<unknown>>();
  let generator: TextGenerator | undefined;
  try {
    if (!generates || runtime.info.backend === 'cpu') return [];
    // A software adapter has no cores to spare for shaders that may never run.
    if (runtime.device.adapterInfo?.isFallbackAdapter) return [];
    generator = await placeholderSession(runtime, loader);
    for (let plan = 0; !signal.aborted; plan++) {
      await nextTask();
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
