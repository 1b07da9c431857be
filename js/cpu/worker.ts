// The script of a CPU thread. The leader owns the memory and takes requests in order; helpers only help it with launches.
import { holdLock } from '../host/lifeline.js';
import { connectToParent } from '../host/parent.js';
import { firstTensorAddress, PAGE_BYTES } from './layout.js';
import type { Reply, Request, Started } from './messages.js';
import { Member } from './team.js';

let memory: WebAssembly.Memory;
let leader: Member;

/** A shared memory reserves its largest size at once, which a phone may refuse. */
function createMemory(initial: number, maximum: number): number {
  try {
    memory = new WebAssembly.Memory({ initial, maximum, shared: true });
    return maximum;
  } catch (error) {
    if (!(error instanceof RangeError) || maximum < 2 * initial) throw error;
    return createMemory(initial, maximum >> 1);
  }
}

/** `null` if there is no memory for it, which fails only that read. */
function copyOf(address: number, length: number): Uint8Array<ArrayBuffer> | null {
  try {
    return new Uint8Array(memory.buffer, address, length).slice();
  } catch {
    return null;
  }
}

function answer(value: unknown): void {
  parent.postMessage({ answer: value }, ArrayBuffer.isView(value) ? [value.buffer as ArrayBuffer] : []);
}

async function start(request: Request & { kind: 'lead' | 'help' }): Promise<void> {
  const { module, threads, lock } = request;
  await holdLock(lock);
  if (request.kind === 'help') {
    const helper = new Member(module, request.memory, request.thread, threads);
    answer(true);
    return helper.help();
  }
  const pages = createMemory(firstTensorAddress(threads) / PAGE_BYTES, request.mostPages);
  leader = new Member(module, memory, 0, threads);
  answer({ pages, memory: threads > 1 ? memory : undefined } satisfies Started);
}

function serve(request: Request): unknown {
  if ('bytes' in request) new Uint8Array(memory.buffer, request.address, request.bytes.length).set(request.bytes);
  switch (request.kind) {
    case 'lead':
    case 'help':
      return start(request).catch(fail);
    case 'grow':
      return memory.grow(request.pages - memory.buffer.byteLength / PAGE_BYTES);
    case 'read':
      return answer(copyOf(request.address, request.length));
    case 'run':
      return answer(leader.lead(request.order, request.isTimed));
    case 'after':
      return answer(true);
  }
}

function fail(error: unknown): void {
  const failure =
    error instanceof RangeError
      ? ({ code: 'out-of-memory', message: `the system gives the CPU no more memory (${error})` } as const)
      : ({ code: 'device-lost', message: `a thread of the CPU failed (${error})` } as const);
  parent.postMessage({ failure });
}

const parent = connectToParent<Request, Reply>((request) => {
  try {
    serve(request);
  } catch (error) {
    fail(error);
  }
});
