// What stands behind a Runtime and its tensors: the wasm session, and who owns which handle.
import { invalid, mismatch } from './check.js';
import type { Machine } from './cpu/machine.js';
import { WeftError } from './errors.js';
import type { Runtime } from './runtime.js';
import type { Tensor } from './tensor.js';
import type { Session } from './wasm/weft.js';

/** A slot in a session's table. `id` is 0 once released. */
export interface Handle {
  readonly context: Context;
  id: number;
  /** Set on the placeholder of a compiled function's number argument. */
  number?: { value: number };
}

/** `Symbol.dispose`, or the symbol that compilers of `using` look for where a browser lacks it. */
export const disposeSymbol: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for('Symbol.dispose');

const contexts = new WeakMap<object, Context>();

export class Context {
  /** For each open scope, innermost last, the tensors made in it. */
  readonly scopes: Tensor[][] = [];
  /** How many compiled functions are being traced. */
  traces = 0;
  disposed = false;
  readonly #listeners = new Set<() => void>();

  constructor(
    readonly runtime: Runtime,
    readonly session: Session,
    /** The threads, if the back end is the CPU. */
    readonly machine: Machine | undefined,
    private readonly makeTensor: (handle: Handle) => Tensor,
  ) {
    contexts.set(runtime, this);
  }

  /** Takes ownership of a slot that the session has just filled. */
  wrap(id: number): Tensor {
    const tensor = this.makeTensor({ context: this, id });
    this.scopes.at(-1)?.push(tensor);
    return tensor;
  }

  /** Calls `listener` when the runtime is disposed. Gives a function that cancels that. */
  onDispose(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  assertLive(what: string): void {
    if (this.disposed) throw new WeftError('disposed', `${what}: the runtime was disposed`);
  }

  assertNotTracing(what: string): void {
    if (this.traces === 0) return;
    throw invalid(`${what} cannot be called inside compile, where tensors have no values; call it on the result`);
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    for (const listener of this.#listeners) listener();
    this.#listeners.clear();
    this.session.dispose();
  }
}

/** The context of a runtime, disposed or not, or `undefined` for any other value. */
export function findContext(value: unknown): Context | undefined {
  return contexts.get(value as object);
}

/** The context of a live runtime. */
export function contextOf(runtime: unknown, what: string): Context {
  const context = findContext(runtime);
  if (!context) throw mismatch(what, 'a runtime from createRuntime()', runtime);
  context.assertLive(what);
  return context;
}
