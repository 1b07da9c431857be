// From samples to medians, verdicts, a table and a chart.

/** @typedef {Partial<import('./page/measure.mjs').Measurement> & { median?: number, low?: number, high?: number, error?: string }} Result */
/** @typedef {Record<string, Record<string, Result>>} Results By row, then by engine. */
/** @typedef {ReturnType<typeof judge>} Judged */

/** @type {Record<string, string>} */
const COLOURS = {
  weft: '#4f46e5',
  wllama: '#d97706',
  onnxruntime: '#0d9488',
  transformers: '#ca8a04',
  jax: '#db2777',
  'llama.cpp': '#6b7280',
  pytorch: '#6b7280',
};
const short = (/** @type {number} */ value) =>
  Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 6 });

/** @param {number[]} samples */
export function summarise(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  return { samples, median, low: sorted[0], high: sorted[sorted.length - 1] };
}

/** Fails a row's engines if the unit vectors that they computed disagree. @param {Record<string, Result>} results */
export function compareWitnesses(results) {
  const [first, second] = Object.values(results).filter((result) => result.witness);
  if (!first?.witness || !second?.witness) return;
  const other = second.witness;
  const cosine = first.witness.reduce((sum, value, index) => sum + value * other[index], 0);
  if (!(cosine > 0.9999)) first.error = second.error = `the engines disagree: cosine ${cosine}`;
}

/** @param {import('./rows.mjs').Row[]} rows @param {Results} results */
export function judge(rows, results) {
  /** @type {import('./targets.mjs').Lookup} */
  const get = (row, engine = 'weft') => (results[row]?.[engine]?.error ? NaN : (results[row]?.[engine]?.median ?? NaN));
  return rows.map(({ id, title, family, unit, targets }) => ({
    id,
    title,
    family,
    unit,
    results: results[id],
    targets: targets.map(({ text, least, ratio }) => {
      const reached = ratio(get, id);
      return Number.isNaN(reached) ? { text } : { text, reached, met: reached >= least };
    }),
  }));
}

/** @param {Result} result @param {string} unit */
export function figure({ error, median = NaN, low = NaN, high = NaN, note }, unit) {
  if (error) return `failed: ${error.slice(0, 300)}`;
  return `${short(median)} ${unit}${low < high ? ` (${short(low)} to ${short(high)})` : ''}${note ? `, ${note}` : ''}`;
}

/** @param {Judged} rows */
export function table(rows) {
  const [shapes, others] = [rows.filter((row) => row.family), rows.filter((row) => !row.family)];
  return [others.length > 0 && mainTable(others), shapes.length > 0 && shapeTable(shapes, others)]
    .filter(Boolean)
    .join('\n');
}

/** Each shape beside PyTorch and the nearer of the two ceilings, then each family's geometric mean. @param {Judged} rows @param {Judged} others */
function shapeTable(rows, others) {
  const ceiling = (/** @type {string} */ name) => others.find(({ id }) => id === name)?.results.webgpu?.median ?? NaN;
  const median = (/** @type {Result | undefined} */ result) => (result?.error ? NaN : (result?.median ?? NaN));
  const ratioOf = (/** @type {Judged[0]} */ { results }) => median(results.weft) / median(results.pytorch);
  const cell = (/** @type {number} */ value, unit = '') => (Number.isNaN(value) ? '' : short(value) + unit);
  const lines = rows.map((row) => {
    const { weft, pytorch } = row.results;
    const { bytes = NaN, flops = NaN } = weft?.cost ?? {};
    const [moving, computing] = [bytes / ceiling('bandwidth') / 1e6, flops / ceiling('arithmetic') / 1e9];
    const share = Math.round((100 * Math.max(moving, computing)) / median(weft));
    const bound = cell(share, moving > computing ? '% of memory' : '% of arithmetic');
    const times = [weft, pytorch].map((result) => result?.error ?? cell(median(result)));
    return `| ${row.title} | ${times.join(' | ')} | ${cell(ratioOf(row))} | ${bound} |`;
  });
  const means = [...new Set(rows.map((row) => row.family)), 'All'].map((name) => {
    const ratios = rows.filter((row) => name === 'All' || row.family === name).map(ratioOf);
    const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
    return `| ${name} | ${ratios.length} | ${cell(mean)} | ${cell(Math.max(...ratios))} |`;
  });
  return [
    ...['| Shape | Weft, ms | PyTorch, ms | Ratio | Share of the ceiling |', '|---|---|---|---|---|', ...lines, ''],
    ...['| Family | Rows | Geometric mean (target 1.25) | Worst (target 2.5) |', '|---|---|---|---|', ...means, ''],
  ].join('\n');
}

/** @param {Judged} rows */
function mainTable(rows) {
  const lines = rows.map(({ title, unit, results, targets }) => {
    const { weft, ...others } = results;
    const beside = Object.entries(others).map(([engine, result]) => `${engine}: ${figure(result, unit)}`);
    const verdicts = targets.map(({ text, reached, met }) =>
      reached === undefined ? `${text}: not measured` : `${text}: ${met ? 'met' : '**missed**'} (${short(reached)})`,
    );
    return `| ${title} | ${weft ? figure(weft, unit) : ''} | ${beside.join('; ')} | ${verdicts.join('; ')} |`;
  });
  return ['| Work | Weft | Beside it | Target |', '|---|---|---|---|', ...lines, ''].join('\n');
}

/** Time by kernel, longest first. @param {{ label: string, milliseconds: number }[]} dispatches */
export function profileTable(dispatches) {
  /** @type {Map<string, number[]>} */
  const byLabel = new Map();
  for (const { label, milliseconds } of dispatches)
    byLabel.set(label, [...(byLabel.get(label) ?? []), milliseconds * 1000]);
  const sum = (/** @type {number[]} */ times) => times.reduce((total, time) => total + time, 0);
  const lines = [...byLabel]
    .sort(([, a], [, b]) => sum(b) - sum(a))
    .map(([label, times]) => {
      const each = (sum(times) / times.length).toFixed(1).padStart(8);
      return `    ${sum(times).toFixed(0).padStart(8)} µs = ${String(times.length).padStart(4)} × ${each}  ${label}`;
    });
  const total = sum([...byLabel.values()].flat()).toFixed(0);
  return [...lines, `    ${total.padStart(8)} µs in ${dispatches.length} dispatches`].join('\n');
}

/** Bars for the rows with several engines; a longer bar is always faster. @param {Judged} rows */
export function chart(rows) {
  const [left, span, line] = [480, 320, 17];
  const parts = [];
  let y = 44;
  for (const { title, unit, results } of rows.filter((row) => !row.family)) {
    const measured = Object.entries(results).flatMap(([engine, { median, error }]) =>
      median && !error ? [{ engine, median, speed: unit === 'ms' ? 1 / median : median }] : [],
    );
    if (measured.length < 2) continue;
    const fastest = Math.max(...measured.map(({ speed }) => speed));
    parts.push(`<text x="${left - 10}" y="${y + 11}" text-anchor="end">${title}</text>`);
    for (const { engine, median, speed } of measured) {
      const width = Math.max(1, Math.round((span * speed) / fastest));
      parts.push(`<rect x="${left}" y="${y}" width="${width}" height="${line - 3}" rx="2" fill="${COLOURS[engine]}"/>`);
      parts.push(`<text x="${left + width + 6}" y="${y + 11}">${engine} ${short(median)} ${unit}</text>`);
      y += line;
    }
    y += 12;
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 ${y}" font-family="sans-serif" font-size="12" fill="#1f2937">
<title>Weft beside its peers</title>
<rect width="1000" height="${y}" fill="#fff"/>
<text x="${left}" y="24" font-weight="bold">Speed beside the peers (longer is faster)</text>
${parts.join('\n')}
</svg>
`;
}
