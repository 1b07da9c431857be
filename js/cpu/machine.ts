// The threads of a CPU runtime, as the core sees them. The other end is `src/backend/cpu/machine/workers.rs`.
import { WeftError } from '../errors.js';
import { whenLockIsFree } from '../host/lifeline.js';
import { type Script, startThread, type Thread } from '../host/thread.js';
import { firstTensorAddress, PAGE_BYTES } from './layout.js';
import type { Failure, Reply, Request, Started } from './messages.js';

/** Takes an answer, or `undefined` once the machine has failed. */
type Done = (answer: unknown) => void;

const SCRIPT: Script = {
  name: 'cpu.js',
  startInPage: () => new Worker(new URL('./cpu.js', import.meta.url), { type: 'module' }),
};
/** Growing interrupts every thread, so it is done in steps of 16 MiB. */
const GROWTH_PAGES = 256;

/** A thread with the answers that it owes. */
interface Crew {
  thread: Thread<Request>;
  waiting: Done[];
}

export class Machine {
  readonly firstAddress: number;
  /** The bytes that tensors and scratch memory may take. */
  capacity = 0;
  failure: Failure | undefined;
  /** The leader first. */
  readonly #crew: Crew[] = [];
  #pages: number;
  #isDisposed = false;

  private constructor(readonly threads: number) {
    this.firstAddress = firstTensorAddress(threads);
    this.#pages = this.firstAddress / PAGE_BYTES;
  }

  static async start(module: WebAssembly.Module, threads: number, mostBytes: number): Promise<Machine> {
    const machine = new Machine(threads);
    const mostPages = Math.floor(mostBytes / PAGE_BYTES);
    // All are started first, so that their scripts load side by side.
    const [leader, ...helpers] = Array.from({ length: threads }, () => machine.#hire());
    const { pages, memory } = await machine.#start<Started>(leader, { kind: 'lead', module, threads, mostPages });
    machine.capacity = pages * PAGE_BYTES - machine.firstAddress;
    const help = { kind: 'help', module, threads, memory: memory as WebAssembly.Memory } as const;
    await Promise.all(helpers.map((helper, index) => machine.#start(helper, { ...help, thread: index + 1 })));
    return machine;
  }

  #hire(): Crew {
    const message = (reply: Reply): void => {
      if ('failure' in reply) this.#fail(reply.failure);
      else crew.waiting.shift()?.(reply.answer);
      if (crew.waiting.length > 0) return;
      crew.thread.setBusy(false);
      if (this.#isDisposed) this.#stop();
    };
    let crew: Crew;
    try {
      crew = { thread: startThread(SCRIPT, { message, failure: (cause) => this.#lose(cause) }), waiting: [] };
    } catch (cause) {
      this.#stop();
      throw new WeftError('unsupported', `the CPU needs a worker, which cannot start (${cause})`, { cause });
    }
    this.#crew.push(crew);
    return crew;
  }

  async #start<Answer>(crew: Crew, request: StartRequest): Promise<Answer> {
    const lock = `weftml thread ${Math.random()}`;
    const answer = await new Promise((done) => this.#ask({ ...request, lock }, done, [], crew));
    if (this.failure) {
      const { code, message } = this.failure;
      throw new WeftError(code === 'device-lost' ? 'unsupported' : code, message);
    }
    whenLockIsFree(lock, () => this.#lose('it was stopped'));
    return answer as Answer;
  }

  #lose(cause: string): void {
    this.#fail({ code: 'device-lost', message: `a thread of the CPU has ended (${cause})` });
  }

  #fail(failure: Failure): void {
    this.failure ??= failure;
    for (const done of this.#stop()) done(undefined);
  }

  /** Gives what will now never be answered. */
  #stop(): Done[] {
    return this.#crew.splice(0).flatMap(({ thread, waiting }) => {
      thread.terminate();
      return waiting.splice(0);
    });
  }

  #ask(request: Request, done: Done, transfer: ArrayBuffer[] = [], crew = this.#crew[0]): void {
    // Not at once: the core is in the middle of a call.
    if (this.#crew.length === 0) {
      queueMicrotask(() => done(undefined));
      return;
    }
    if (crew.waiting.push(done) === 1) crew.thread.setBusy(true);
    crew.thread.postMessage(request, transfer);
  }

  /** Makes this many bytes from the first address usable. */
  reserve(bytes: number): void {
    const pages = Math.ceil((this.firstAddress + bytes) / PAGE_BYTES);
    if (pages <= this.#pages) return;
    this.#pages = Math.min(
      Math.max(pages, this.#pages + GROWTH_PAGES),
      (this.firstAddress + this.capacity) / PAGE_BYTES,
    );
    this.#crew[0]?.thread.postMessage({ kind: 'grow', pages: this.#pages });
  }

  /** Takes over the array's buffer. */
  write(address: number, bytes: Uint8Array<ArrayBuffer>): void {
    this.#crew[0]?.thread.postMessage({ kind: 'write', address, bytes }, [bytes.buffer]);
  }

  read(address: number, length: number, done: Done): void {
    this.#ask({ kind: 'read', address, length }, done);
  }

  /** Writes the launches, and runs them. `order` is a view of the core's heap. */
  run(address: number, bytes: Uint8Array<ArrayBuffer>, order: Uint32Array, isTimed: boolean, done: Done): void {
    this.#ask({ kind: 'run', address, bytes, order: order.slice(), isTimed }, done, [bytes.buffer]);
  }

  after(done: Done): void {
    this.#ask({ kind: 'after' }, done);
  }

  /** Ends the threads once pending reads have finished. */
  dispose(): void {
    this.#isDisposed = true;
    if (this.#crew[0]?.waiting.length === 0) this.#stop();
  }
}

type WithoutLock<Each> = Each extends { lock: string } ? Omit<Each, 'lock'> : never;
type StartRequest = WithoutLock<Request>;
