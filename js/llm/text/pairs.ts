// Two texts as one input, as a cross-encoder takes them.

/** Where each text goes among a frame's special tokens. */
export const [FIRST, SECOND] = [-1, -2];

/** Each item is a token's id or a text's place, with its type. */
export type PairFrame = [item: number, type: number][];

export interface Encoded {
  ids: number[];
  /** Which text of a pair each token belongs to. All are 0 if there are none. */
  typeIds?: number[];
}

/** BERT's frame: the tokens that end a text follow each of the two. */
export function plainFrame(prefix: number[], suffix: number[]): PairFrame {
  const typed = (items: number[], type: number): PairFrame => items.map((item) => [item, type]);
  return [...typed([...prefix, FIRST, ...suffix], 0), ...typed([SECOND, ...suffix], 1)];
}

/** Cuts the longer text first, so that all fits in `limit`. */
export function framePair(frame: PairFrame, first: number[], second: number[], limit: number): Required<Encoded> {
  const room = Math.max(limit - (frame.length - 2), 0);
  const shorter = Math.min(first.length, second.length, Math.floor(room / 2));
  const kept = first.length > second.length ? room - shorter : shorter;
  const texts = new Map([
    [FIRST, first.slice(0, kept)],
    [SECOND, second.slice(0, room - Math.min(kept, first.length))],
  ]);
  const parts = frame.map(([item]) => texts.get(item) ?? [item]);
  return { ids: parts.flat(), typeIds: parts.flatMap((part, nth) => part.map(() => frame[nth][1])) };
}
