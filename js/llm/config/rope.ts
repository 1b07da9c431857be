// Every way of stretching RoPE to a longer context comes down to a divisor for each frequency, and one magnitude.

export interface Rope {
  base: number;
  /** How many of a head's dimensions rotate. */
  dims: number;
  /** Whether adjacent values form a pair, rather than the two halves. */
  interleaved: boolean;
  /** Divide the frequencies, one for each pair. */
  factors?: number[];
  /** Multiplies the rotated values. */
  magnitude: number;
}

function eachPair(rope: Rope, factor: (wavelength: number, pair: number) => number): Rope {
  const wavelength = (pair: number) => 2 * Math.PI * rope.base ** ((2 * pair) / rope.dims);
  return { ...rope, factors: Array.from({ length: rope.dims / 2 }, (_, pair) => factor(wavelength(pair), pair)) };
}

/** The divisor of a frequency that is `stretched` (0 to 1) of the way from itself to itself over `factor`. */
function blend(factor: number, stretched: number): number {
  const share = Math.min(Math.max(stretched, 0), 1);
  return 1 / (1 - share + share / factor);
}

export function linear(rope: Rope, factor: number): Rope {
  return factor === 1 ? rope : eachPair(rope, () => factor);
}

/** Llama 3 stretches waves that turn fewer than `low` times in the original context, and keeps those past `high`. */
export function llama3(rope: Rope, factor: number, original: number, low: number, high: number): Rope {
  return eachPair(rope, (wavelength) => blend(factor, (high - original / wavelength) / (high - low || 1e-9)));
}

export interface Yarn {
  factor: number;
  original: number;
  betaFast?: number;
  betaSlow?: number;
  magnitude?: number;
  /** Whether the ramp starts and ends at whole pairs. */
  truncate?: boolean;
}

export function yarnMagnitude(factor: number, weight = 1): number {
  return factor > 1 ? 1 + 0.1 * weight * Math.log(factor) : 1;
}

export function yarn(
  rope: Rope,
  { factor, original, betaFast = 32, betaSlow = 1, magnitude, truncate = true }: Yarn,
): Rope {
  const pairThatTurns = (times: number) =>
    (rope.dims * Math.log(original / (2 * Math.PI * times))) / (2 * Math.log(rope.base));
  const [fast, slow] = [pairThatTurns(betaFast), pairThatTurns(betaSlow)];
  const start = Math.max(truncate ? Math.floor(fast) : fast, 0);
  const end = Math.min(truncate ? Math.ceil(slow) : slow, rope.dims - 1);
  const stretched = eachPair(rope, (_, pair) => blend(factor, (pair - start) / (end - start || 0.001)));
  return { ...stretched, magnitude: magnitude ?? yarnMagnitude(factor) };
}
