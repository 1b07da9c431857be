// A tensor's values as a heat map or as numbers.
import { element, formatNumber } from './dom.js';

/** Rows of `width` values. */
export interface Grid {
  values: number[];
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
const MAX_PIXELS_A_SIDE = 1024;
const [MAX_ROWS, MAX_COLUMNS] = [12, 7];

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

export function heatMap({ values, width }: Grid): HTMLElement {
  const finite = values.filter(Number.isFinite);
  if (finite.length === 0) return element('p', 'hint', 'There are no finite values to draw.');
  const [low, high] = [Math.min, Math.max].map((extreme) => finite.reduce((a, b) => extreme(a, b)));
  const height = values.length / width;
  const [across, down] = [width, height].map((length) => Math.ceil(length / MAX_PIXELS_A_SIDE));
  const shareAt = (row: number, column: number) =>
    (values[row * down * width + column * across] - low) / (high - low || 1);
  const map = paint(Math.ceil(width / across), Math.ceil(height / down), shareAt);
  Object.assign(map, { className: 'heat', role: 'img', ariaLabel: `Heat map of ${height} rows of ${width} values` });
  const ramp = paint(64, 1, (_, column) => column / 63);
  return element('div', '', map, element('div', 'scale hint', formatNumber(low), ramp, formatNumber(high)));
}

export function numberTable({ values, width }: Grid): HTMLElement {
  const table = element('table', 'numbers');
  const height = values.length / width;
  for (let row = 0; row < Math.min(height, MAX_ROWS); row++) {
    const shown = values.slice(row * width, row * width + Math.min(width, MAX_COLUMNS));
    const texts = shown.map((value) => (Number.isInteger(value) ? String(value) : formatNumber(value)));
    table.append(
      element('tr', '', ...[...texts, ...(width > MAX_COLUMNS ? ['…'] : [])].map((text) => element('td', '', text))),
    );
  }
  if (height > MAX_ROWS) table.append(element('tr', '', element('td', '', '⋮')));
  return table;
}
