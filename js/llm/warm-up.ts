// Compiles a model's shaders while its weights are still arriving.
import { contextOf } from '../context.js';
import { abortable, breathe, nextTask } from '../files/tasks.js';
import type { Pipelines } from '../pipelines.js';
import type { Runtime } from '../runtime.js';
import { type ModelLoader, TextGenerator } from '../wasm/weft.js';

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

/**
 * Takes one group of plans at a time, from the likeliest, until `signal` aborts. So a slow download has all of them
 * ready, and a quick one waits for few. It never fails: what is wrong here is reported by the real run.
 */
export async function warmUp(
  runtime: Runtime,
  loader: ModelLoader,
  pipelines: Pipelines,
  signal: AbortSignal,
): Promise<void> {
  let generator: TextGenerator | undefined;
  try {
    generator = await placeholderSession(runtime, loader);
    for (const group of generator.likelyPlans() as number[][]) {
      const compiling: Promise<void>[] = [];
      for (const plan of group) {
        await nextTask();
        signal.throwIfAborted();
        compiling.push(pipelines.compile(generator.shaders(plan)));
      }
      await abortable(Promise.all(compiling), signal);
    }
  } catch {
    // The pipelines so far are still of use.
  } finally {
    generator?.free();
  }
}
