// Part of a file on the disk of Node, Deno or Bun. Their own blobs of files end at 4 GiB, or are read whole.
import { builtin } from '../../host/node.js';

/** As much of a `Blob` as a load needs. Like one, it cannot be read once its file has changed. */
export class DiskBytes {
  private constructor(
    private readonly path: string,
    private readonly changedAt: number,
    private readonly start: number,
    readonly size: number,
  ) {}

  static async open(path: string): Promise<DiskBytes> {
    const { mtimeMs, size } = await builtin('node:fs/promises').stat(path);
    return new DiskBytes(path, mtimeMs, 0, size);
  }

  slice(start: number, end = this.size): DiskBytes {
    const [from, to] = [start, end].map((offset) => Math.min(offset, this.size));
    return new DiskBytes(this.path, this.changedAt, this.start + from, to - from);
  }

  async readInto(buffer: ArrayBuffer): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = new Uint8Array(buffer, 0, this.size);
    const file = await builtin('node:fs/promises').open(this.path);
    try {
      for (let filled = 0; filled < this.size; ) {
        const { bytesRead } = await file.read(bytes, filled, this.size - filled, this.start + filled);
        if (bytesRead === 0) throw new Error('the file ended early');
        filled += bytesRead;
      }
      if ((await file.stat()).mtimeMs !== this.changedAt) throw new Error('the file has changed');
      return bytes;
    } finally {
      await file.close();
    }
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.readInto(new ArrayBuffer(this.size))).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.arrayBuffer());
  }
}
