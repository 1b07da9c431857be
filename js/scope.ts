import { callback, invalid } from './check.js';
import { type Context, findContext } from './context.js';
import { handleOf, isTensor } from './handle.js';
import type { Tensor } from './tensor.js';

/** Every tensor that can be reached from a value through arrays, maps, sets and objects' own fields. */
export function tensorsIn(value: unknown): Set<Tensor> {
  const tensors = new Set<Tensor>();
  // A set visits what is added while it is walked, and each thing once: no recursion, and cycles end.
  const seen = new Set<unknown>([value]);
  for (const item of seen) {
    if (isTensor(item)) tensors.add(item);
    else if (typeof item === 'object' && item !== null && !ArrayBuffer.isView(item) && !findContext(item)) {
      for (const child of item instanceof Map || item instanceof Set ? item.values() : Object.values(item)) {
        seen.add(child);
      }
    }
  }
  return tensors;
}

function notSynchronous(call: string): Error {
  return invalid(`${call}: fn must not be async or return a promise; return tensors, and await their read() outside`);
}

/** Checks that `fn` is a function, and not an async one. */
export function assertSynchronous(fn: unknown, call: string): void {
  callback()(fn, `${call}: fn`);
  if (Object.prototype.toString.call(fn) === '[object AsyncFunction]') throw notSynchronous(call);
}

/** Gives back a function's result, unless it is a promise. */
export function rejectPromise<T>(result: T, call: string): T {
  if (!(result instanceof Promise)) return result;
  // The error below is the one to report, not whatever the abandoned work runs into.
  result.catch(() => {});
  throw notSynchronous(call);
}

/** Runs `body`, then disposes the tensors that it made and did not return. */
export function runInScope<T>(context: Context, body: () => T): T {
  const made: Tensor[] = [];
  let kept: Set<Tensor> | undefined;
  context.scopes.push(made);
  try {
    const result = body();
    kept = tensorsIn(result);
    return result;
  } finally {
    context.scopes.pop();
    for (const tensor of made) {
      if (kept?.has(tensor)) context.scopes.at(-1)?.push(tensor);
      else tensor.dispose();
    }
  }
}

/** For work that waits for values. What each `stage` makes lives until the work ends, whatever scope it began in. */
export async function inStages<T>(
  context: Context,
  work: (stage: <Made>(body: () => Made) => Made) => Promise<T>,
): Promise<T> {
  const made: Tensor[] = [];
  try {
    return await work((body) => {
      context.scopes.push(made);
      try {
        return runInScope(context, body);
      } finally {
        context.scopes.pop();
      }
    });
  } finally {
    for (const tensor of made) tensor.dispose();
  }
}

/** Makes a call of the wasm that may call `body` back with some tensors, and gives the call's results. */
export function callingBack(
  name: string,
  context: Context,
  body: (tensors: Tensor[]) => Tensor[],
  call: (callback: (ids: Uint32Array) => Uint32Array | undefined) => Uint32Array,
): Tensor[] {
  const wrap = (ids: Uint32Array) => Array.from(ids, (id) => context.wrap(id));
  // An exception must not unwind through the wasm, so it waits here.
  let failure: { error: unknown } | undefined;
  const callback = (ids: Uint32Array) => {
    try {
      const results = body(wrap(ids)).map((result) => handleOf(result, name, 'a result', context).id);
      return Uint32Array.from(results, (id) => context.session.duplicate(id));
    } catch (error) {
      failure = { error };
      return undefined;
    }
  };
  try {
    return wrap(call(callback));
  } catch (error) {
    throw failure ? failure.error : error;
  }
}
