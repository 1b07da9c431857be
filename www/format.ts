// Numbers as text. Rounding never changes a whole digit.

const MEASURE = new Intl.NumberFormat('en', {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: 'morePrecision',
  roundingMode: 'trunc',
});

/** A time, a rate or a size. */
export const formatMeasure = (value: number): string => MEASURE.format(value);

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${formatMeasure(bytes / 1000 ** power)} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

export function formatTime(milliseconds: number): string {
  return milliseconds < 1 ? `${formatMeasure(milliseconds * 1000)} µs` : `${formatMeasure(milliseconds)} ms`;
}

export const count = (amount: number, noun: string): string =>
  `${MEASURE.format(amount)} ${noun}${amount === 1 ? '' : 's'}`;

/** A tensor's value, in the fewest digits that tell it from every other `f32`. */
export function formatValue(value: number | bigint): string {
  if (typeof value === 'bigint' || !Number.isFinite(value)) return String(value);
  if (Number.isInteger(value)) return String(BigInt(value));
  const shortened = Array.from({ length: 9 }, (_, digits) => Number(value.toPrecision(digits + 1)));
  return String(shortened.find((near) => Math.fround(near) === value) ?? value);
}
