// Streams the tensors of weight files to the GPU, a piece at a time.
import { contextOf } from '../context.js';
import type { Runtime } from '../runtime.js';
import { TensorUpload } from '../wasm/weft.js';
import type { StoredTensor, WeightFile } from './checkpoint.js';
import { badFile } from './file.js';
import type { Progress } from './source.js';
import { breathe } from './tasks.js';

/** The browser copies each write into staging memory, so only two batches of this size are let run ahead. */
const BATCH_BYTES = 64 << 20;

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

export async function uploadTensors(rt: Runtime, files: WeightFile[], receiver: Receiver): Promise<void> {
  const { queue } = rt.device;
  const total = downloadSize(files);
  let [done, unbatched] = [0, 0];
  let previousBatch: Promise<unknown> | undefined;
  receiver.onProgress?.({ loaded: 0, total });
  for (const { file, tensors, dataEnd, size } of files) {
    const wanted = tensors.filter(receiver.wants);
    const splitter = new Splitter(rt, wanted, receiver.take);
    // An empty tensor at the very end still needs a chunk to be made in.
    const start = Math.max((wanted[0]?.start ?? dataEnd) - 1, 0);
    const rest = file.from?.(start);
    if (rest) splitter.offset = start;
    try {
      for await (const chunk of (rest ?? file).chunks(dataEnd)) {
        receiver.signal.throwIfAborted();
        splitter.write(chunk);
        receiver.onProgress?.({ loaded: done + Math.min(splitter.offset, size), total });
        unbatched += chunk.length;
        if (unbatched >= BATCH_BYTES) {
          unbatched = 0;
          queue.submit([]);
          const batch = queue.onSubmittedWorkDone().catch(() => {});
          await previousBatch;
          previousBatch = batch;
        }
        await breathe();
      }
    } finally {
      splitter.abandon();
    }
    if (splitter.offset < dataEnd) {
      throw badFile(`${file.label} is cut short: it ends at byte ${splitter.offset}, but its tensors at ${dataEnd}`);
    }
    done += size;
  }
  receiver.signal.throwIfAborted();
}

/** Cuts a file's bytes, which arrive in chunks of any size, at its tensors' borders. */
class Splitter {
  offset = 0;
  #next = 0;
  #upload: TensorUpload | undefined;

  constructor(
    private readonly rt: Runtime,
    private readonly tensors: StoredTensor[],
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
      for (let at = 0; at < bytes.length; at += WRITE_BYTES) upload.write(bytes.subarray(at, at + WRITE_BYTES));
      if (tensor.end > this.offset) return;
      this.#upload = undefined;
      this.take(tensor, upload);
    }
  }

  abandon(): void {
    this.#upload?.free();
  }
}
