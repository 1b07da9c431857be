// Streams the tensors of weight files to a runtime, a piece at a time.
import { type Context, contextOf } from '../context.js';
import { Backlog } from '../cpu/backlog.js';
import type { Runtime } from '../runtime.js';
import { TensorUpload } from '../wasm/weft.js';
import type { StoredTensor, WeightFile } from './checkpoint.js';
import { badFile } from './file.js';
import { Staging } from './staging.js';
import type { Progress } from './types.js';

/** A write passes through the wasm heap, and one of this size stays in the CPU's cache on its way. */
const WRITE_BYTES = 1 << 20;

export interface Receiver {
  /** Whether to upload a tensor at all. */
  wants(tensor: StoredTensor): boolean;
  /** Takes over a finished upload, which it must consume. */
  take(tensor: StoredTensor, upload: TensorUpload): void;
  onProgress?: (progress: Progress) => void;
  signal: AbortSignal;
}

export function downloadSize(files: WeightFile[]): number {
  return files.reduce((total, file) => total + file.size, 0);
}

export function stagingFor({ machine, runtime }: Context, uploadBytes: number): Staging | Backlog {
  return machine ? new Backlog(machine) : new Staging(runtime.device, uploadBytes);
}

export async function uploadTensors(rt: Runtime, files: WeightFile[], receiver: Receiver): Promise<void> {
  const total = downloadSize(files);
  const staging = stagingFor(contextOf(rt, 'the runtime of a load'), total);
  let done = 0;
  try {
    receiver.onProgress?.({ loaded: 0, total });
    for (const file of files) {
      const report = (offset: number) => receiver.onProgress?.({ loaded: done + Math.min(offset, file.size), total });
      await uploadFile(rt, file, receiver, staging, report);
      done += file.size;
    }
    receiver.signal.throwIfAborted();
  } finally {
    staging.destroy();
  }
}

async function uploadFile(
  rt: Runtime,
  { file, tensors, dataEnd }: WeightFile,
  receiver: Receiver,
  staging: Staging | Backlog,
  report: (offset: number) => void,
): Promise<void> {
  const wanted = tensors.filter(receiver.wants);
  const splitter = new Splitter(rt, wanted, staging, receiver.take);
  // An empty tensor at the very end still needs a chunk to be made in.
  const start = Math.max((wanted[0]?.start ?? dataEnd) - 1, 0);
  const rest = file.from?.(start);
  if (rest) splitter.offset = start;
  try {
    for await (const chunk of (rest ?? file).chunks(dataEnd)) {
      for (let at = 0; at < chunk.length; at += WRITE_BYTES) {
        const piece = chunk.subarray(at, at + WRITE_BYTES);
        await staging.room();
        receiver.signal.throwIfAborted();
        splitter.write(piece);
      }
      report(splitter.offset);
    }
  } finally {
    splitter.abandon();
  }
  if (splitter.offset < dataEnd) {
    throw badFile(`${file.label} is cut short: it ends at byte ${splitter.offset}, but its tensors at ${dataEnd}`);
  }
}

/** Cuts a file's bytes, which arrive in chunks of any size, at its tensors' borders. */
class Splitter {
  offset = 0;
  #next = 0;
  #upload: TensorUpload | undefined;

  constructor(
    private readonly rt: Runtime,
    private readonly tensors: StoredTensor[],
    private readonly staging: Staging | Backlog,
    private readonly take: Receiver['take'],
  ) {}

  write(chunk: Uint8Array): void {
    const { session } = contextOf(this.rt, 'the runtime of a load');
    const first = this.offset;
    this.offset += chunk.length;
    for (; this.#next < this.tensors.length; this.#next++) {
      const tensor = this.tensors[this.#next];
      if (tensor.start > this.offset) return;
      const upload =
        this.#upload ?? new TensorUpload(session, Uint32Array.from(tensor.shape), tensor.dtype, tensor.name);
      this.#upload = upload;
      const bytes = chunk.subarray(Math.max(tensor.start - first, 0), Math.max(tensor.end - first, 0));
      upload.write(bytes, this.staging);
      if (tensor.end > this.offset) return;
      this.#upload = undefined;
      this.staging.flush();
      this.take(tensor, upload);
    }
  }

  abandon(): void {
    this.#upload?.free();
  }
}
