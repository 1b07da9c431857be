// The start of the kernels' memory. Tensors follow it.

export const PAGE_BYTES = 65536;
/** The module's own constants end before this; the build links it so. */
export const CONTROL_ADDRESS = 4 * PAGE_BYTES;
export const MAX_THREADS = 64;
/** Kernels keep a few tiles there, and recurse only by halves. */
const STACK_BYTES = 4 * PAGE_BYTES;

/** Where a thread's stack starts, to grow downwards. Stacks follow a page of control words. */
export function stackTop(thread: number): number {
  return CONTROL_ADDRESS + PAGE_BYTES + (thread + 1) * STACK_BYTES;
}

export function firstTensorAddress(threads: number): number {
  return stackTop(threads - 1);
}
