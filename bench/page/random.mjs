/** A seeded stream of numbers in [0, 1), by xorshift. @param {number} seed */
export function generator(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** Seeded values between `-size` and `size`. @param {number} count @param {number} seed */
export function randomFloats(count, seed, size = 1) {
  const next = generator(seed);
  const values = new Float32Array(count);
  for (let i = 0; i < count; i++) values[i] = (2 * next() - 1) * size;
  return values;
}
