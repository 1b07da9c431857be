import { arrayOf, checkOptions, integer, refuseSurplus } from './check.js';
import { type Context, disposeSymbol } from './context.js';
import { WeftError } from './errors.js';
import { handleOf } from './handle.js';
import type { PlanSummary } from './inspect.js';
import { assertSynchronous, callingBack, rejectPromise, runInScope } from './scope.js';
import type { Tensor } from './tensor.js';
import { flatten, keyOf, type Structure, unflatten } from './tree.js';

/** What may be passed where a compiled function takes `T`: a number stands for a scalar. */
export type Argument<T> = T extends Tensor
  ? Tensor | number
  : T extends object
    ? { [K in keyof T]: Argument<T[K]> }
    : T;

/** A function that was traced once for each signature of shapes and types, and is replayed. */
export interface Compiled<Args extends unknown[], Result> {
  (...args: { [K in keyof Args]: Argument<Args[K]> }): Result;
  /** The plan of the latest call. There is none before the first, nor for one inside `compile` or `grad`. */
  explain(): PlanSummary | undefined;
  /** Frees the plans, and lets go of the tensors that the function captured. */
  dispose(): void;
  [Symbol.dispose](): void;
}

/** Options of `rt.compile`. */
export interface CompileOptions {
  /** The places of arguments that reach `fn` as plain JavaScript. Each new value of one is traced anew. */
  static?: readonly number[];
}

interface Arguments {
  structure: Structure;
  leaves: (Tensor | number)[];
}

interface Trace {
  /** The slot of the wasm's recording. */
  readonly replay: number;
  result?: Structure;
}

/** Signatures kept for one function. The least recently used is traced again when it is next met. */
const MAX_TRACES = 64;

/** The recordings of one function. Holds no reference to the function, so that it can be collected. */
class Traces {
  readonly #bySignature = new Map<string, Trace>();
  disposed = false;

  constructor(private readonly context: Context) {}

  get(signature: string): Trace {
    const trace = this.#bySignature.get(signature) ?? { replay: this.context.session.newReplay() };
    this.#bySignature.delete(signature);
    this.#bySignature.set(signature, trace);
    if (this.#bySignature.size > MAX_TRACES) this.#forget(this.#bySignature.keys().next().value as string);
    return trace;
  }

  get latest(): Trace | undefined {
    return [...this.#bySignature.values()].at(-1);
  }

  dispose(): void {
    this.disposed = true;
    for (const signature of this.#bySignature.keys()) this.#forget(signature);
  }

  #forget(signature: string): void {
    this.context.session.releaseReplay((this.#bySignature.get(signature) as Trace).replay);
    this.#bySignature.delete(signature);
  }
}

const collected = new FinalizationRegistry((traces: Traces) => traces.dispose());

/** Runs `fn` on placeholders for its arguments, and gives the tensors of its result. */
function record(
  context: Context,
  fn: (...args: never) => unknown,
  args: Arguments,
  placeholders: Tensor[],
  trace: Trace,
): Tensor[] {
  context.traces++;
  try {
    for (const [index, value] of args.leaves.entries()) {
      if (typeof value === 'number') handleOf(placeholders[index], 'compile').number = { value };
    }
    const result = rejectPromise(fn(...(unflatten(args.structure, placeholders) as never)), 'compile');
    const leaves: Tensor[] = [];
    trace.result = flatten(result, leaves, false, 'compile: the result');
    return leaves;
  } finally {
    context.traces--;
  }
}

/** @internal */
export function compile<Args extends unknown[], Result>(
  context: Context,
  fn: (...args: Args) => Result,
  options: unknown,
): Compiled<Args, Result> {
  assertSynchronous(fn, 'compile');
  const fixed = new Set(checkOptions('compile', options, { static: arrayOf(integer(0)) }).static);
  const { session } = context;
  const traces = new Traces(context);

  const assertLive = () => {
    context.assertLive('compiled function');
    if (traces.disposed) throw new WeftError('disposed', 'the compiled function was disposed');
  };

  const compiled = (...args: unknown[]): Result => {
    assertLive();
    const leaves: (Tensor | number)[] = [];
    const items = args.map((arg, place) => flatten(arg, leaves, !fixed.has(place), 'compiled function: an argument'));
    const structure = { items };
    const ids = new Uint32Array(leaves.length);
    let signature = keyOf(structure);
    try {
      for (const [index, leaf] of leaves.entries()) {
        const isNumber = typeof leaf === 'number';
        ids[index] = isNumber ? session.variable(leaf) : handleOf(leaf, 'compiled function', 'an argument', context).id;
        signature += isNumber ? ';number' : `;${leaf.dtype}${leaf.shape.length ? ` ${leaf.shape}` : ''}`;
      }
      const trace = traces.get(signature);
      const body = (placeholders: Tensor[]) => record(context, fn, { structure, leaves }, placeholders, trace);
      const results = callingBack('compile', context, body, (callback) =>
        // Every handle that a trace makes dies with it.
        session.replay(trace.replay, ids, (placeholders: Uint32Array) =>
          runInScope(context, () => callback(placeholders)),
        ),
      );
      return unflatten(trace.result as Structure, results) as Result;
    } finally {
      for (const [index, leaf] of leaves.entries()) if (typeof leaf === 'number') session.release(ids[index]);
    }
  };

  const explain = (...surplus: unknown[]): PlanSummary | undefined => {
    refuseSurplus('explain', surplus);
    assertLive();
    return traces.latest && session.explainReplay(traces.latest.replay);
  };

  collected.register(compiled, traces);
  const dispose = () => traces.dispose();
  return Object.assign(compiled, { explain, dispose, [disposeSymbol]: dispose }) as unknown as Compiled<Args, Result>;
}
