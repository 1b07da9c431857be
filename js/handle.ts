// The link from a tensor object to its slot in the wasm, hidden from users.
import { invalid, mismatch, refuseSurplus } from './check.js';
import type { Context, Handle } from './context.js';
import { WeftError } from './errors.js';
import type { Tensor } from './tensor.js';

const handles = new WeakMap<object, Handle>();
const collected = new FinalizationRegistry(release);

function release(handle: Handle): void {
  if (handle.id !== 0 && !handle.context.disposed) handle.context.session.release(handle.id);
  handle.id = 0;
}

/** Makes `tensor` the owner of a slot, until it is disposed or collected. */
export function attach(tensor: Tensor, handle: Handle): void {
  handles.set(tensor, handle);
  collected.register(tensor, handle, handle);
}

/** Frees a tensor's slot. */
export function detach(tensor: Tensor): void {
  const handle = handles.get(tensor);
  if (!handle) return;
  collected.unregister(handle);
  release(handle);
}

export function isTensor(value: unknown): value is Tensor {
  return handles.has(value as object);
}

/** What a tensor stands for, if it is the placeholder of a compiled function's number argument. */
export function numberArgument(tensor: Tensor): Handle['number'] {
  return handles.get(tensor)?.number;
}

/** The handle of a live tensor, which must belong to `context` if one is given. */
export function handleOf(value: unknown, call: string, argument = 'the tensor', context?: Context): Handle {
  const handle = handles.get(value as object);
  if (!handle) throw mismatch(`${call}: ${argument}`, 'a tensor', value);
  if (context && handle.context !== context) {
    throw invalid(`${call}: ${argument} belongs to another runtime; copy it over with read() and tensor()`);
  }
  handle.context.assertLive(call);
  if (handle.id === 0) {
    const causes = 'by dispose(), or at the end of the scope or compiled function that made it';
    throw new WeftError('disposed', `${call}: ${argument} was disposed, ${causes}`);
  }
  return handle;
}

/** Starts work that needs values. Inside `compile` it throws at once, as nobody could await a rejection there. */
export function evaluate<T>(
  tensor: unknown,
  call: string,
  surplus: unknown[],
  start: (handle: Handle) => Promise<T>,
): Promise<T> {
  let handle: Handle;
  try {
    refuseSurplus(call, surplus);
    handle = handleOf(tensor, call);
  } catch (error) {
    return Promise.reject(error);
  }
  handle.context.assertNotTracing(`${call}()`);
  return (async () => start(handle))();
}
