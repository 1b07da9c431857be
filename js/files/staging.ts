// Staging buffers for a large upload. `writeBuffer` takes fresh memory for each write, twice over; a few mapped
// buffers that are reused are several times faster, and bound what is in flight.
import { breathe } from './tasks.js';

/** 32 MiB in flight in all. */
const BUFFER_BYTES = 4 << 20;
const BUFFERS = 8;
/** Smaller uploads, and smaller writes, are left to `writeBuffer`. */
const LEAST_UPLOAD_BYTES = 16 << 20;
const LEAST_WRITE_BYTES = 16 << 10;
/** How much `writeBuffer` may take between two waits for the GPU. */
const BATCH_BYTES = 64 << 20;

interface Filling {
  buffer: GPUBuffer;
  mapped: Uint8Array;
  used: number;
  encoder: GPUCommandEncoder;
}

export class Staging {
  readonly #all: GPUBuffer[] = [];
  readonly #wanted: number;
  readonly #free: GPUBuffer[] = [];
  /** The buffers on their way back, oldest first. */
  readonly #returning: Promise<unknown>[] = [];
  #filling: Filling | undefined;
  #unbatched = 0;

  constructor(
    private readonly device: GPUDevice,
    uploadBytes: number,
  ) {
    this.#wanted = uploadBytes < LEAST_UPLOAD_BYTES ? 0 : BUFFERS;
  }

  /** Each takes milliseconds, so they are made one at a time. */
  async #makeBuffers(): Promise<void> {
    const usage = GPUBufferUsage.MAP_WRITE | GPUBufferUsage.COPY_SRC;
    while (this.#all.length < this.#wanted) {
      const buffer = this.device.createBuffer({ label: 'upload staging', size: BUFFER_BYTES, usage });
      this.#all.push(buffer);
      this.#recall(buffer);
      await breathe();
    }
  }

  /** A buffer that cannot be mapped drops out. A lost device is reported by the upload itself. */
  #recall(buffer: GPUBuffer): void {
    const mapping = buffer.mapAsync(GPUMapMode.WRITE);
    this.#returning.push(mapping.then(() => this.#free.push(buffer)).catch(() => {}));
  }

  /** Waits until the GPU, and the page, have caught up enough for another write. */
  async room(): Promise<void> {
    await this.#makeBuffers();
    await breathe();
    while (this.#free.length < 2 && this.#returning.length > 0) await this.#returning.shift();
    if (this.#unbatched < BATCH_BYTES) return;
    this.#unbatched = 0;
    this.device.queue.submit([]);
    await this.device.queue.onSubmittedWorkDone().catch(() => {});
  }

  /** Takes bytes for a buffer, which they reach at the latest with `flush`; or declines them. Called from wasm. */
  copy(target: GPUBuffer, offset: number, bytes: Uint8Array): boolean {
    const suits = bytes.length >= LEAST_WRITE_BYTES && bytes.length <= BUFFER_BYTES;
    if (suits && this.#filling && this.#filling.used + bytes.length > BUFFER_BYTES) this.flush();
    const filling = suits ? (this.#filling ?? this.#begin()) : undefined;
    // A buffer loses its mapping when the device is destroyed.
    if (!filling?.mapped.length) {
      this.#unbatched += bytes.length;
      return false;
    }
    filling.mapped.set(bytes, filling.used);
    filling.encoder.copyBufferToBuffer(filling.buffer, filling.used, target, offset, bytes.length);
    filling.used += bytes.length;
    return true;
  }

  #begin(): Filling | undefined {
    const buffer = this.#free.pop();
    if (buffer?.mapState !== 'mapped') return undefined;
    const encoder = this.device.createCommandEncoder({ label: 'upload' });
    this.#filling = { buffer, mapped: new Uint8Array(buffer.getMappedRange()), used: 0, encoder };
    return this.#filling;
  }

  flush(): void {
    if (!this.#filling) return;
    const { buffer, encoder } = this.#filling;
    this.#filling = undefined;
    buffer.unmap();
    this.device.queue.submit([encoder.finish()]);
    this.#recall(buffer);
  }

  /** What was flushed still arrives. */
  destroy(): void {
    for (const buffer of this.#all) buffer.destroy();
  }
}
