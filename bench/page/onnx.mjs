// Just enough of ONNX's protobuf to write the benchmark's graphs. Numbers are onnx.proto's field numbers.

/** @typedef {number | string | Uint8Array} Value */

/** @param {number} value @returns {number[]} */
const varint = (value) => (value < 128 ? [value] : [128 + (value % 128), ...varint(Math.floor(value / 128))]);

/** @param {Record<number, Value | Value[]>} fields An array is a repeated field. */
function message(fields) {
  const parts = Object.entries(fields).flatMap(([field, values]) =>
    [values].flat().flatMap((value) => {
      if (typeof value === 'number') return [[...varint(Number(field) * 8), ...varint(value)]];
      const bytes = typeof value === 'string' ? new TextEncoder().encode(value) : value;
      return [[...varint(Number(field) * 8 + 2), ...varint(bytes.length)], bytes];
    }),
  );
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

const ELEMENT_TYPES = { f32: 1, f16: 10 };
const [INTEGER, INTEGER_LIST] = [2, 7];

/** A graph's input or output. @param {string} name @param {'f32' | 'f16'} dtype @param {number[]} [shape] */
export function port(name, dtype, shape) {
  const lengths = shape ? message({ 1: shape.map((length) => message({ 1: length })) }) : [];
  return message({ 1: name, 2: message({ 1: message({ 1: ELEMENT_TYPES[dtype], 2: lengths }) }) });
}

/** @param {string} name @param {number[]} shape @param {Float32Array} values */
export function constant(name, shape, values) {
  return message({ 1: shape, 2: ELEMENT_TYPES.f32, 8: name, 9: new Uint8Array(values.buffer) });
}

/** @param {string} type @param {string[]} inputs @param {string} output @param {Record<string, number | number[]>} settings */
export function node(type, inputs, output, settings = {}) {
  const attributes = Object.entries(settings).map(([name, value]) =>
    message(Array.isArray(value) ? { 1: name, 8: value, 20: INTEGER_LIST } : { 1: name, 3: value, 20: INTEGER }),
  );
  return message({ 1: inputs, 2: output, 3: output, 4: type, 5: attributes });
}

/** @param {Record<'nodes' | 'inputs' | 'outputs', Uint8Array[]> & { constants?: Uint8Array[] }} graph */
export function model({ nodes, inputs, outputs, constants = [] }) {
  return message({
    1: 9,
    7: message({ 1: nodes, 2: 'benchmark', 5: constants, 11: inputs, 12: outputs }),
    8: message({ 2: 19 }),
  });
}
