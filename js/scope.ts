import { callback, invalid } from './check.js';
import { type Context, findContext } from './context.js';
import { isTensor } from './handle.js';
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
