// ggml's reference quantisers for two block types. Each gives the blocks, and the values that they stand for.

function toHalf(value) {
  const exponent = Math.max(Math.floor(Math.log2(Math.abs(value) || 1e-30)), -14);
  const exact = Math.abs(value) / 2 ** (exponent - 10);
  const units = exact % 1 === 0.5 ? 2 * Math.round(exact / 2) : Math.round(exact);
  return {
    bits: (value < 0 ? 0x8000 : 0) + (exponent + 14) * 1024 + units,
    value: Math.sign(value) * units * 2 ** (exponent - 10),
  };
}

const f32 = Math.fround;
const TYPES = {
  q8_0: {
    id: 8,
    scale: (largest) => Math.abs(largest) / 127,
    code: (x) => Math.sign(x) * Math.round(Math.abs(x)),
    pack: (codes) => codes,
  },
  q4_0: {
    id: 2,
    scale: (largest) => largest / -8,
    code: (x) => Math.min(15, Math.trunc(f32(x + 8.5))) - 8,
    pack: (codes) => codes.slice(0, 16).map((code, index) => code + 8 + 16 * (codes[index + 16] + 8)),
  },
};

export function quantize({ shape, data }, type) {
  const { id, scale, code, pack } = TYPES[type];
  const [bytes, values] = [[], []];
  for (let start = 0; start < data.length; start += 32) {
    const block = [...data.subarray(start, start + 32)];
    const step = f32(scale(block.reduce((largest, x) => (Math.abs(x) > Math.abs(largest) ? x : largest))));
    const [half, codes] = [toHalf(step), block.map((x) => code(f32(x * f32(1 / step))))];
    bytes.push(half.bits & 255, half.bits >> 8, ...pack(codes));
    values.push(...codes.map((unit) => unit * half.value));
  }
  return {
    blocks: { shape, type: id, data: Uint8Array.from(bytes) },
    values: { shape, data: Float32Array.from(values) },
  };
}
