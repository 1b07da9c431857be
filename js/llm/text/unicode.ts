// Unicode normalization in linear time.

export type NormalForm = 'NFC' | 'NFD' | 'NFKC' | 'NFKD';

/**
 * Engines put combining marks in order by insertion, which is quadratic. No language needs more than 30 in a row
 * (UAX #15). The two half-width katakana signs are letters that decompose into marks.
 */
const LONG_RUN_OF_MARKS = /[\p{M}\uff9e\uff9f]{31,}/gu;
/** The marks of the lowest and the highest combining class. */
const [OVERLAY, IOTA_SUBSCRIPT] = ['\u0334', '\u0345'];

/** JavaScript does not tell a mark's combining class, but normalizing a pair shows which is higher. */
function sortsAfter(a: string, b: string): boolean {
  return (a + b).normalize('NFD') !== a + b;
}

function inCanonicalOrder(run: string, form: NormalForm): string {
  const characters = [...Array.from(run, (mark) => mark.normalize(form.replace('C', 'D'))).join('')];
  const movable = [...new Set(characters)].filter(
    (mark) => sortsAfter(mark, OVERLAY) || sortsAfter(IOTA_SUBSCRIPT, mark),
  );
  movable.sort((a, b) => Number(sortsAfter(a, b)) - Number(sortsAfter(b, a)));
  const ranks = new Map<string, number>();
  let rank = 0;
  for (const [index, mark] of movable.entries())
    ranks.set(mark, index > 0 && sortsAfter(mark, movable[index - 1]) ? ++rank : rank);
  // No mark moves past a character of class 0, so each of those starts a new group.
  let group = 0;
  const keyed = characters.map((mark) => ({
    mark,
    group: ranks.has(mark) ? group : ++group,
    rank: ranks.get(mark) ?? -1,
  }));
  keyed.sort((a, b) => a.group - b.group || a.rank - b.rank);
  return keyed.map(({ mark }) => mark).join('');
}

export function normalizeUnicode(text: string, form: NormalForm): string {
  return text.replace(LONG_RUN_OF_MARKS, (run) => inCanonicalOrder(run, form)).normalize(form);
}
