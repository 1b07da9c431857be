// What passes between a machine and its threads.

interface Start {
  module: WebAssembly.Module;
  threads: number;
  /** The name of a lock that the thread holds for as long as it lives. */
  lock: string;
}

export type Request =
  | ({ kind: 'lead'; mostPages: number } & Start)
  | ({ kind: 'help'; thread: number; memory: WebAssembly.Memory } & Start)
  | { kind: 'grow'; pages: number }
  | { kind: 'write'; address: number; bytes: Uint8Array }
  | { kind: 'read'; address: number; length: number }
  | { kind: 'run'; address: number; bytes: Uint8Array; order: Uint32Array; isTimed: boolean }
  | { kind: 'after' };

export interface Started {
  /** The most that the memory can grow to. */
  pages: number;
  /** Only where there are helpers to pass it to. */
  memory?: WebAssembly.Memory;
}

export interface Failure {
  code: 'out-of-memory' | 'device-lost';
  message: string;
}

/** All requests but `grow` and `write` are answered, in order. */
export type Reply = { answer: unknown } | { failure: Failure };
