// Keeps long work from freezing the page.

/** About one frame at 60 Hz. */
const SLICE_MS = 15;
/** Reading the clock costs more than a small step, so it is read once for this many. */
const STEPS_PER_CHECK = 4096;
let sliceStart = 0;

/** Lets the page run if it has not for a while. Call it often in a long loop. */
export async function breathe(): Promise<void> {
  if (performance.now() - sliceStart >= SLICE_MS) await nextTask();
}

/** Lets the page run now, before a step that may take a whole slice. */
export async function nextTask(): Promise<void> {
  // Unlike a timer, a message is not held back in a hidden tab.
  const { port1, port2 } = new MessageChannel();
  await new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
  port1.close();
  sliceStart = performance.now();
}

/** Calls `visit` with each index below `count`, and lets the page run in between. */
export async function forEachIndex(count: number, visit: (index: number) => void): Promise<void> {
  for (let index = 0; index < count; index++) {
    visit(index);
    if ((index + 1) % STEPS_PER_CHECK === 0) await breathe();
  }
}

/** Calls `slice` until it gives true, and lets the page run in between. Then calls `use` at once. */
export async function afterSlices<T>(slice: () => boolean, use: () => T, signal: AbortSignal): Promise<Awaited<T>> {
  for (signal.throwIfAborted(); !slice(); signal.throwIfAborted()) await breathe();
  return await use();
}

/** Settles as `promise` does, or rejects with the signal's reason as soon as it aborts. */
export function abortable<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** A controller that also aborts with any of `signals`, until `release` is called. */
export function follow(...signals: (AbortSignal | undefined)[]): AbortController & { release(): void } {
  const controller = new AbortController();
  const abort = () => controller.abort(signals.find((signal) => signal?.aborted)?.reason);
  if (signals.some((signal) => signal?.aborted)) abort();
  for (const signal of signals) signal?.addEventListener('abort', abort);
  return Object.assign(controller, {
    release() {
      for (const signal of signals) signal?.removeEventListener('abort', abort);
    },
  });
}
