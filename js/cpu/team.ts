// How threads share the items of a launch. The leader opens each launch, and all threads claim ranges until none is left.
import { CONTROL_ADDRESS, PAGE_BYTES, stackTop } from './layout.js';

interface Exports {
  __stack_pointer: WebAssembly.Global;
  run(
    launch: number,
    start: number,
    end: number,
    slots: number,
    slotCount: number,
    workspace: number,
    workspaceBytes: number,
    found: number,
  ): number;
}

// The control words. Those that threads spin on have a cache line each.
const LINE = 16;
/** Items that no thread has claimed. The launch's words stand still from a claim until its items are finished. */
const UNCLAIMED = 0;
const UNFINISHED = LINE;
const SLEEPING_HELPERS = 2 * LINE;
const LEADER_SLEEPS = SLEEPING_HELPERS + 1;
const HAS_BAD_INDEX = SLEEPING_HELPERS + 2;
const PAGES = 3 * LINE;
/** Of the run, in the order of its first words. */
const SLOTS = PAGES + 1;
const [SLOT_COUNT, WORKSPACES, WORKSPACE_BYTES, RUN_WORDS] = [SLOTS + 1, SLOTS + 2, SLOTS + 3, 4];
/** Of the launch, in the order of its words: its address, its items and its grain. */
const LAUNCH = SLOTS + RUN_WORDS;
const [ITEMS, GRAIN, LAUNCH_WORDS] = [LAUNCH + 1, LAUNCH + 2, 3];
/** A line for each thread: the kernel's `BadIndex`, a kept copy, and one more than the item that its range began at. */
const FINDINGS = 4 * LINE;
const [KEPT, KEPT_START] = [2, 4];

/** About a millisecond. Launches follow each other faster than a thread wakes up. */
const SPINS = 20_000;
const pause = (Atomics as { pause?: () => void }).pause ?? (() => {});

/** One thread's part in the team. Thread 0 leads. */
export class Member {
  readonly #exports: Exports;
  readonly #control: Int32Array;
  readonly #finding: number;
  #pages = 0;

  constructor(
    module: WebAssembly.Module,
    private readonly memory: WebAssembly.Memory,
    private readonly thread: number,
    private readonly threads: number,
  ) {
    this.#exports = new WebAssembly.Instance(module, { env: { memory } }).exports as unknown as Exports;
    this.#exports.__stack_pointer.value = stackTop(thread);
    this.#control = new Int32Array(memory.buffer, CONTROL_ADDRESS, PAGE_BYTES / Int32Array.BYTES_PER_ELEMENT);
    this.#finding = FINDINGS + thread * LINE;
  }

  /** Works for the leader, for ever. */
  help(): never {
    for (const control = this.#control; ; this.#claimAll()) {
      for (let spin = 0; spin < SPINS && Atomics.load(control, UNCLAIMED) === 0; spin++) pause();
      if (Atomics.load(control, UNCLAIMED) > 0) continue;
      Atomics.add(control, SLEEPING_HELPERS, 1);
      Atomics.wait(control, UNCLAIMED, 0);
      Atomics.sub(control, SLEEPING_HELPERS, 1);
    }
  }

  /** Runs the launches of an order. Gives their times if asked, and then `step, index, bound` for each bad index. */
  lead(order: Uint32Array, isTimed: boolean): Float64Array<ArrayBuffer> {
    const [control, times, badIndices]: [Int32Array, number[], number[]] = [this.#control, [], []];
    control.set(order.subarray(0, RUN_WORDS), SLOTS);
    control[PAGES] = this.#pages = this.memory.buffer.byteLength / PAGE_BYTES;
    for (let step = 0, at = RUN_WORDS; at < order.length; step++) {
      const start = isTimed ? performance.now() : 0;
      for (let word = 0; word < LAUNCH_WORDS; word++) control[LAUNCH + word] = order[at++];
      if (this.threads === 1 || control[ITEMS] <= control[GRAIN]) this.#run(0, control[ITEMS]);
      else this.#share();
      if (isTimed) times.push(performance.now() - start);
      if (control[HAS_BAD_INDEX]) badIndices.push(step, ...this.#takeFirstBadIndex());
    }
    return Float64Array.from(times.concat(badIndices));
  }

  #share(): void {
    const control = this.#control;
    Atomics.store(control, UNFINISHED, control[ITEMS]);
    Atomics.store(control, UNCLAIMED, control[ITEMS]);
    if (Atomics.load(control, SLEEPING_HELPERS) > 0) Atomics.notify(control, UNCLAIMED);
    this.#claimAll();
    for (let spin = 0; spin < SPINS; spin++) {
      if (Atomics.load(control, UNFINISHED) === 0) return;
      pause();
    }
    Atomics.store(control, LEADER_SLEEPS, 1);
    for (let left = Atomics.load(control, UNFINISHED); left > 0; left = Atomics.load(control, UNFINISHED)) {
      Atomics.wait(control, UNFINISHED, left);
    }
    Atomics.store(control, LEADER_SLEEPS, 0);
  }

  /** Ranges shrink as the items run out, so that a slow core holds up the others only a little. */
  #claimAll(): void {
    const control = this.#control;
    for (let left = Atomics.load(control, UNCLAIMED); left > 0; left = Atomics.load(control, UNCLAIMED)) {
      const count = Math.min(left, Math.max(control[GRAIN], Math.ceil(left / (2 * this.threads))));
      if (Atomics.compareExchange(control, UNCLAIMED, left, left - count) !== left) continue;
      const start = control[ITEMS] - left;
      this.#run(start, start + count);
      const wasLast = Atomics.sub(control, UNFINISHED, count) === count;
      if (wasLast && Atomics.load(control, LEADER_SLEEPS)) Atomics.notify(control, UNFINISHED);
    }
  }

  #run(start: number, end: number): void {
    const [control, finding] = [this.#control, this.#finding];
    // An engine may not notice that another thread has grown the memory until it is asked to grow it.
    if (this.#pages !== control[PAGES]) this.#pages = this.memory.grow(0);
    const [slots, slotCount, workspaceBytes] = [control[SLOTS], control[SLOT_COUNT], control[WORKSPACE_BYTES]];
    const workspace = control[WORKSPACES] + this.thread * workspaceBytes;
    const found = CONTROL_ADDRESS + finding * Int32Array.BYTES_PER_ELEMENT;
    const isBad = this.#exports.run(control[LAUNCH], start, end, slots, slotCount, workspace, workspaceBytes, found);
    if (!isBad || control[finding + KEPT_START] !== 0) return;
    control.copyWithin(finding + KEPT, finding, finding + KEPT);
    control[finding + KEPT_START] = start + 1;
    control[HAS_BAD_INDEX] = 1;
  }

  /** That of the earliest items, so that an error does not depend on the threads. */
  #takeFirstBadIndex(): [index: number, bound: number] {
    const control = this.#control;
    const findings = Array.from({ length: this.threads }, (_, thread) => FINDINGS + thread * LINE);
    const startOf = (finding: number) => control[finding + KEPT_START] || Infinity;
    const first = findings.reduce((first, finding) => (startOf(finding) < startOf(first) ? finding : first));
    for (const finding of findings) control[finding + KEPT_START] = 0;
    control[HAS_BAD_INDEX] = 0;
    return [control[first + KEPT], control[first + KEPT + 1] >>> 0];
  }
}
