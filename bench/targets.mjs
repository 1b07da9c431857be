// What a row aims for, as a ratio to another figure of the same run.

/** @typedef {(row: string, engine?: string) => number} Lookup A median of this run, or NaN. */
/** @typedef {{ text: string, least: number, ratio: (get: Lookup, row: string) => number }} Target */

/** @type {(least: number, peer: string) => Target} */
export const times = (least, peer) => ({
  text: `${least}× ${peer}`,
  least,
  ratio: (get, row) => get(row) / get(row, peer),
});
/** @type {(least: number, peer: string) => Target} */
export const quicker = (least, peer) => ({ ...times(least, peer), ratio: (get, row) => get(row, peer) / get(row) });
/** @type {(least: number, other: string, engine?: string) => Target} */
export const share = (least, other, engine) => ({
  text: `${least}× ${other}`,
  least,
  ratio: (get, row) => get(row) / get(other, engine),
});
/** @type {(least: number) => Target} */
export const rate = (least) => ({ text: `${least} tok/s`, least, ratio: (get, row) => get(row) });
/** @type {(most: number) => Target} */
export const within = (most) => ({ text: `${most} ms`, least: 1, ratio: (get, row) => most / get(row) });
/** @type {(most: number, other: string) => Target} */
export const atMost = (most, other) => ({
  text: `at most ${most}× ${other}`,
  least: 1,
  ratio: (get, row) => (most * get(other)) / get(row),
});
