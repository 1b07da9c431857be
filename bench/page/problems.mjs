// The inputs that engines share, each with a check of its result on the CPU.
import { ensure, ensureClose } from './measure.mjs';
import { generator, randomFloats } from './random.mjs';

/** @typedef {{ n: number, batch: number, chain: number, repeats: number, dtype: 'f32' | 'f16', threads?: number }} MatmulSize */
/** @typedef {{ rows: number, width: number, repeats: number }} GridSize */
/** @typedef {{ batch: number, tiny: boolean, repeats: number }} ConvSize */
/** @typedef {{ texts: number, tokens: number, threads?: number }} EmbedSize */
/** @typedef {{ shape: number[], values: Float32Array<ArrayBuffer>, stride: number, padding: number }} Filter */

/** `a·b·b·…`, which keeps the GPU busy for long enough to time. `check` takes the result's last row. @param {MatmulSize} size */
export function matmulChain({ n, batch, chain, dtype }) {
  const a = randomFloats(batch * n * n, 1);
  const b = randomFloats(batch * n * n, 2, Math.sqrt(3 / n));
  return {
    a,
    b,
    shape: batch > 1 ? [batch, n, n] : [n, n],
    toTeraflops: (/** @type {number} */ ms) => (2 * batch * chain * n ** 3) / ms / 1e9,
    check(/** @type {ArrayLike<number>} */ lastRow) {
      const matrix = b.subarray(-n * n);
      let row = Float64Array.from(a.subarray(-n));
      for (let step = 0; step < chain; step++) {
        const next = new Float64Array(n);
        for (let k = 0; k < n; k++) for (let j = 0; j < n; j++) next[j] += row[k] * matrix[k * n + j];
        row = next;
      }
      // The f16 bound lets in peers that also sum in f16.
      ensureClose(lastRow, row, dtype === 'f16' ? 0.1 : 1e-4);
    },
  };
}

/** `check` takes the indices of the last row. @param {GridSize} size */
export function sortRows({ rows, width }) {
  const values = randomFloats(rows * width, 3);
  const check = (/** @type {ArrayLike<number>} */ indices) => {
    const row = values.subarray(-width);
    const inOrder = row.toSorted().every((value, place) => row[indices[place]] === value);
    ensure(inOrder && new Set(Array.from(indices)).size === width, 'the indices do not sort the row');
  };
  return { values, check };
}

/** One square image through one filter. @param {Float32Array} image @param {Filter} filter */
function convolve(image, { shape: [outputs, inputs, size], values, stride, padding }) {
  const side = Math.sqrt(image.length / inputs);
  const outSide = Math.floor((side + 2 * padding - size) / stride) + 1;
  const out = new Float32Array(outputs * outSide * outSide);
  const patch = new Float32Array(inputs * size * size);
  for (let place = 0; place < outSide * outSide; place++) {
    for (let i = 0; i < patch.length; i++) {
      const y = Math.floor(place / outSide) * stride - padding + (Math.floor(i / size) % size);
      const x = (place % outSide) * stride - padding + (i % size);
      const inside = y >= 0 && y < side && x >= 0 && x < side;
      patch[i] = inside ? image[(Math.floor(i / size / size) * side + y) * side + x] : 0;
    }
    for (let channel = 0; channel < outputs; channel++) {
      let sum = 0;
      for (let i = 0, at = channel * patch.length; i < patch.length; i++) sum += patch[i] * values[at + i];
      out[channel * outSide * outSide + place] = sum;
    }
  }
  return out;
}

/** @type {Map<string, Float32Array>} */
const convReferences = new Map();

/** ResNet-18's 7×7 stem, and its sixteen 3×3 convolutions in a chain. `check` takes the first image's result. @param {ConvSize} size */
export function resnetConvolutions({ batch, tiny }) {
  const [width, side] = tiny ? [4, 16] : [64, 56];
  /** @type {(outputs: number, inputs: number, size: number, stride: number) => Filter} */
  const filter = (outputs, inputs, size, stride) => {
    const values = randomFloats(outputs * inputs * size * size, outputs + inputs, Math.sqrt(3 / inputs) / size);
    return { shape: [outputs, inputs, size, size], values, stride, padding: size >> 1 };
  };
  const body = [1, 2, 4, 8].flatMap((scale) => {
    const same = () => filter(width * scale, width * scale, 3, 1);
    return [scale === 1 ? same() : filter(width * scale, (width * scale) / 2, 3, 2), same(), same(), same()];
  });
  return [
    { shape: [batch, 3, side * 4, side * 4], filters: [filter(width, 3, 7, 2)] },
    { shape: [batch, width, side, side], filters: body },
  ].map(({ shape, filters }) => {
    const count = shape[1] * shape[2] * shape[3];
    const values = randomFloats(batch * count, 4);
    const check = (/** @type {ArrayLike<number>} */ found) => {
      const key = shape.slice(1).join();
      const expected = convReferences.get(key) ?? filters.reduce(convolve, values.subarray(0, count));
      convReferences.set(key, expected);
      ensureClose(found, expected);
    };
    return { shape, filters, values, check };
  });
}

export const MINILM = '/models/sentence-transformers/all-MiniLM-L6-v2/';

/** Texts of common words that are one token each, with their ids. @param {EmbedSize} size */
export async function sentences({ texts, tokens }) {
  /** @type {Record<string, number>} */
  const vocabulary = (await (await fetch(`${MINILM}tokenizer.json`)).json()).model.vocab;
  const words = Object.keys(vocabulary).filter((word) => /^[a-z]{3,}$/.test(word));
  const next = generator(5);
  const lists = Array.from({ length: texts }, () =>
    Array.from({ length: tokens - 2 }, () => words[Math.floor(next() * 3000)]),
  );
  return {
    texts: lists.map((list) => list.join(' ')),
    ids: lists.flatMap((list) => ['[CLS]', ...list, '[SEP]'].map((word) => vocabulary[word])),
  };
}

/** Of 3 to 150 words, mostly short, of which a fifth take several tokens. @param {number} count */
export async function mixedTexts(count) {
  const [words, next] = [(await sentences({ texts: 1, tokens: 20_000 })).texts[0].split(' '), generator(6)];
  const word = () => words[Math.floor(next() * words.length)];
  const text = () =>
    Array.from({ length: 3 + 148 * next() ** 3 }, () => (next() < 0.2 ? `${word()}${word()},` : word()));
  return Array.from({ length: count }, () => `${text().join(' ').slice(0, 900)}.`);
}
