// SentencePiece's Unigram model, and the table of replacements that its tokenizers normalise with.
import type { Normalizer } from './normalizers.js';
import type { WordEncoder } from './subwords.js';

/** SentencePiece scores an unknown character this far below the least likely piece. */
const UNKNOWN_PENALTY = 10;
/** Real pieces have up to 16 characters. A word's time grows with this. */
const MAX_PIECE_LENGTH = 256;
/** Hugging Face's tokenizers look up a shorter grapheme whole, and any other by its characters. */
const WHOLE_GRAPHEME_BYTES = 6;

const encoder = /* @__PURE__ */ new TextEncoder();

/** Cuts a word into the pieces whose scores have the greatest sum. `spell` gives the ids of a run that has none. */
export function unigram(ids: Map<string, number>, scores: ArrayLike<number>, spell: WordEncoder): WordEncoder {
  let [longest, least] = [0, Infinity];
  for (const [piece, id] of ids) [longest, least] = [Math.max(longest, piece.length), Math.min(least, scores[id])];
  longest = Math.min(longest, MAX_PIECE_LENGTH);
  return (word) => {
    // For each end, the best score up to it, and where the last piece of that path starts.
    const [best, starts] = [new Float64Array(word.length + 1).fill(-Infinity, 1), new Int32Array(word.length + 1)];
    for (let start = 0, first = 0; start < word.length; start = first) {
      first = start + ((word.codePointAt(start) as number) > 0xffff ? 2 : 1);
      for (let end = first; end <= Math.min(word.length, Math.max(start + longest, first)); end++) {
        const id = ids.get(word.slice(start, end));
        const score =
          best[start] + (id !== undefined ? scores[id] : end === first ? least - UNKNOWN_PENALTY : -Infinity);
        if (score > best[end]) [best[end], starts[end]] = [score, start];
      }
    }
    const reversed: number[] = [];
    for (let end = word.length; end > 0; ) {
      let start = starts[end];
      const id = ids.get(word.slice(start, end));
      while (id === undefined && start > 0 && !ids.has(word.slice(starts[start], start))) start = starts[start];
      for (const one of id === undefined ? spell(word.slice(start, end)).reverse() : [id]) reversed.push(one);
      end = start;
    }
    return reversed.reverse();
  };
}

/** `table` is the length of a double-array trie in the layout of darts-clone, that trie, and the strings that it leads to. */
export function precompiled(table: Uint8Array): Normalizer {
  const view = new DataView(table.buffer, table.byteOffset, table.length);
  const end = table.length < 4 ? 0 : Math.min(4 + view.getUint32(0, true), table.length);
  const unit = (index: number) => (4 * index + 8 <= end ? view.getUint32(4 * index + 4, true) : 0);
  const offset = (unit: number) => (unit >>> 10) << ((unit & 0x200) >>> 6);
  const [decoder, segmenter] = [new TextDecoder('utf-8', { ignoreBOM: true }), new Intl.Segmenter()];

  /** What replaces a text whose start is in the trie. */
  function replacement(text: string): string | undefined {
    let node = offset(unit(0));
    for (const byte of /\p{Surrogate}/u.test(text) ? [] : encoder.encode(text)) {
      const own = unit(node ^ byte);
      if (byte === 0 || (own & 0x800000ff) !== byte) break;
      node ^= byte ^ offset(own);
      const start = end + (unit(node) & 0x7fffffff);
      if (own & 0x100) return decoder.decode(table.subarray(start, table.indexOf(0, start)));
    }
    return undefined;
  }
  const grapheme = ({ segment }: Intl.SegmentData) =>
    (encoder.encode(segment).length < WHOLE_GRAPHEME_BYTES ? replacement(segment) : undefined) ??
    Array.from(segment, (character) => replacement(character) ?? character).join('');
  const keepsAscii = Array.from({ length: 95 }, (_, nth) => String.fromCharCode(32 + nth)).every(
    (it) => (replacement(it) ?? it) === it,
  );
  // Segmenting is slow, so it is spared where nothing could change.
  const unusual = keepsAscii ? /[ -~]?[^ -~]+/g : /.+/gs;
  return (text) => text.replace(unusual, (run) => Array.from(segmenter.segment(run), grapheme).join(''));
}
