// The stored parts of a file, and the checksums that show damage to them.
import { type Bytes, concat, readPieces, slices } from './file.js';
import { checksum } from './hashes.js';
import type { Directory } from './store.js';

/** How much of a part one checksum covers. This belongs to the cache's layout. */
const BLOCK_BYTES = 8 << 20;

export interface Part {
  data: Bytes;
  /** One for each block. The first release wrote none. */
  checksums: string[] | undefined;
}

const checksumFile = (index: number) => `${index}.xxh64`;

export function totalBytes(parts: Part[]): number {
  return parts.reduce((total, { data }) => total + data.size, 0);
}

/** The parts of a file, up to the first that is absent or was never finished. */
export async function openParts(folder: Directory): Promise<Part[]> {
  const parts: Part[] = [];
  for (;;) {
    const names = [String(parts.length), checksumFile(parts.length)];
    const [data, list] = await Promise.all(names.map((name) => folder.read(name).catch(() => undefined)));
    if (!data?.size) return parts;
    parts.push({ data, checksums: list?.size ? (await list.text()).split('\n') : undefined });
  }
}

/** For a part that was stored without them. */
export async function addChecksums(folder: Directory, index: number, { data }: Part): Promise<void> {
  const checksums: string[] = [];
  for await (const block of readPieces(slices(data, BLOCK_BYTES))) checksums.push(await checksum([block]));
  await folder.write(checksumFile(index), checksums.join('\n'));
}

/** Regroups a part's chunks by block, copying nothing. */
function inBlocks(chunks: Uint8Array[]): Uint8Array[][] {
  const blocks: Uint8Array[][] = [];
  let at = 0;
  for (let rest of chunks) {
    while (rest.length > 0) {
      if (at % BLOCK_BYTES === 0) blocks.push([]);
      const piece = rest.subarray(0, BLOCK_BYTES - (at % BLOCK_BYTES));
      blocks[blocks.length - 1].push(piece);
      at += piece.length;
      rest = rest.subarray(piece.length);
    }
  }
  return blocks;
}

/** The checksums go first, so that no part is left without them. */
export async function writePart(folder: Directory, index: number, chunks: Uint8Array[]): Promise<void> {
  const checksums: string[] = [];
  for (const block of inBlocks(chunks)) checksums.push(await checksum(block));
  await folder.write(checksumFile(index), checksums.join('\n'));
  await folder.write(String(index), chunks);
}

export async function removePartsFrom(folder: Directory, first: number): Promise<void> {
  for (const { name } of await folder.entries()) if (Number.parseInt(name, 10) >= first) await folder.remove(name);
}

/** The last `length` bytes of the parts, or all if they have fewer. */
export async function lastBytes(parts: Part[], length: number): Promise<Uint8Array> {
  let skipped = totalBytes(parts) - length;
  const ends = parts.map(({ data }) => {
    const end = data.slice(Math.max(skipped, 0));
    skipped -= data.size;
    return end;
  });
  const read = async (end: Bytes) => new Uint8Array(await end.arrayBuffer());
  return concat(await Promise.all(ends.filter(({ size }) => size > 0).map(read)));
}

/**
 * The bytes of the parts, or at least the first `length`. They end early at a block that is damaged or has been
 * deleted. A chunk is valid only until the next is asked for.
 */
export async function* intactBytes(parts: Part[], length = Infinity): AsyncIterable<Uint8Array> {
  const [blocks, expected]: [Bytes[], (string | undefined)[]] = [[], []];
  let covered = 0;
  for (const { data, checksums } of parts) {
    for (const [index, block] of [...slices(data, BLOCK_BYTES)].entries()) {
      if (covered >= length) break;
      covered += block.size;
      blocks.push(block);
      expected.push(checksums && (checksums[index] ?? ''));
    }
  }
  try {
    yield* readPieces(blocks, async (block, index) => {
      if (expected[index] !== undefined && expected[index] !== (await checksum([block]))) throw new Error('damaged');
    });
  } catch {
    // The caller downloads the rest.
  }
}
