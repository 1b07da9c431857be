// A tensor's values as a heat map or as numbers.
import type { TensorValues } from 'weftml';
import { element } from '../dom.js';
import { count, formatValue } from '../format.js';

/** Rows of `width` values. */
export interface Grid {
  values: TensorValues;
  width: number;
}

/** From low to high, rising evenly in lightness. */
const RAMP = [
  [18, 16, 56],
  [79, 70, 229],
  [219, 94, 170],
  [251, 176, 80],
  [255, 248, 214],
];
/** As many as a phone shows, so that scaling drops none. */
const MAX_PIXELS_A_SIDE = 256;
const [MAX_ROWS, MAX_COLUMNS] = [100, 100];

/** Paints shares from 0 to 1. What is not finite stays clear. */
function paint(width: number, height: number, shareAt: (row: number, column: number) => number): HTMLCanvasElement {
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const place = shareAt(Math.floor(pixel / width), pixel % width) * (RAMP.length - 1);
    if (!Number.isFinite(place)) continue;
    const below = Math.min(Math.floor(place), RAMP.length - 2);
    const colour = RAMP[below].map((low, channel) => low + (RAMP[below + 1][channel] - low) * (place - below));
    image.data.set([...colour, 255], pixel * 4);
  }
  const canvas = Object.assign(element('canvas'), { width, height });
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

/** The value of the greatest size in each block, so that a lone peak still shows. */
function peaks({ values, width }: Grid, across: number, down: number): Float64Array {
  const columns = Math.ceil(width / across);
  const found = new Float64Array(columns * Math.ceil(values.length / width / down)).fill(Number.NaN);
  for (let at = 0; at < values.length; at++) {
    const [block, value] = [
      Math.floor(at / width / down) * columns + Math.floor((at % width) / across),
      Number(values[at]),
    ];
    if (Number.isFinite(value) && !(Math.abs(value) <= Math.abs(found[block]))) found[block] = value;
  }
  return found;
}

export function heatMap(grid: Grid): HTMLElement {
  const [width, height] = [grid.width, grid.values.length / grid.width];
  const [across, down] = [width, height].map((length) => Math.ceil(length / MAX_PIXELS_A_SIDE) || 1);
  const [cells, columns] = [peaks(grid, across, down), Math.ceil(width / across)];
  const finite = cells.filter(Number.isFinite);
  if (finite.length === 0) return element('p', 'hint', 'There are no finite values to draw.');
  const [low, high] = [Math.min, Math.max].map((extreme) => finite.reduce((a, b) => extreme(a, b)));
  const map = paint(
    columns,
    cells.length / columns,
    (row, column) => (cells[row * columns + column] - low) / (high - low || 1),
  );
  Object.assign(map, { className: 'heat', role: 'img', ariaLabel: `Heat map of ${height} rows of ${width} values` });
  const scale = element(
    'div',
    'scale hint',
    formatValue(low),
    paint(64, 1, (_, column) => column / 63),
    formatValue(high),
  );
  const note = `Each cell shows the value of the greatest size among ${down} × ${across}.`;
  return element('div', '', map, scale, across * down > 1 ? element('p', 'hint', note) : '');
}

export function numberTable({ values, width }: Grid): HTMLElement {
  const height = values.length / width;
  const [rows, columns] = [Math.min(height, MAX_ROWS), Math.min(width, MAX_COLUMNS)];
  const cells = (row: number) =>
    Array.from({ length: columns }, (_, column) => element('td', '', formatValue(values[row * width + column])));
  const table = element(
    'table',
    'numbers',
    ...Array.from({ length: rows }, (_, row) => element('tr', '', ...cells(row))),
  );
  const note = `The first ${rows} of ${count(height, 'row')}, and ${columns} of ${count(width, 'column')}.`;
  return element(
    'div',
    '',
    element('div', 'scrolling', table),
    rows * columns < values.length ? element('p', 'hint', note) : '',
  );
}
