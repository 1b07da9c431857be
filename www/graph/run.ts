// Runs the editor's code.
import { type DispatchTime, type PlanSummary, type Runtime, Tensor } from 'weftml';
import * as optim from 'weftml/optim';
import { openRuntime } from '../backend.js';
import { random } from '../random.js';
import type { LiveTools } from './live.js';
import type { Grid } from './result.js';

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;

export interface Outcome {
  type: string;
  grid: Grid;
  plan: PlanSummary;
  times: DispatchTime[];
}

/** A compiled function's result has been computed already, so its plan is the function's. */
function watchCompiled(rt: Runtime): () => PlanSummary | undefined {
  const compile = rt.compile.bind(rt);
  let latest: { explain(): PlanSummary | undefined } | undefined;
  rt.compile = (...given) =>
    new Proxy(compile(...given), {
      apply(compiled, _, args) {
        const result: unknown = Reflect.apply(compiled, undefined, args);
        latest = compiled;
        return result;
      },
    });
  return () => latest?.explain();
}

/** Each run has a runtime of its own, whose end frees whatever the code left behind. */
export async function runCode(code: string, live: LiveTools, signal: AbortSignal): Promise<Outcome> {
  const rt = await openRuntime();
  signal.addEventListener('abort', () => rt.dispose());
  try {
    signal.throwIfAborted();
    const compiledPlan = watchCompiled(rt);
    const scope = { rt, optim, random: (...shape: number[]) => random(rt, ...shape), ...live };
    // In a block, so that the code may take these names for its own.
    const result: unknown = await new AsyncFunction(...Object.keys(scope), `{${code}\n}`)(...Object.values(scope));
    if (!(result instanceof Tensor)) throw new Error('The code must end by returning a tensor.');
    const pending = rt.explain(result);
    const plan = pending.dispatches.length > 0 ? pending : (compiledPlan() ?? pending);
    const canTime = rt.info.backend === 'cpu' || rt.info.features.includes('timestamp-query');
    const times = canTime ? await rt.profile(() => result) : [];
    const grid = { values: await result.read(), width: result.shape.at(-1) || 1 };
    signal.throwIfAborted();
    return { type: `${result.dtype} [${result.shape.join(', ')}]`, grid, plan, times };
  } finally {
    rt.dispose();
  }
}
