// A compiled plan as a picture: a row for each kernel, with its ops, its time and the scratch memory that it touches.
import type { DispatchSummary, DispatchTime, PlanSummary } from 'weftml';
import { byId, element, meter } from '../dom.js';
import { count, formatBytes, formatTime } from '../format.js';

const MAX_ROWS = 200;

function opsOf({ ops, bindings }: DispatchSummary): HTMLElement {
  const merged = bindings.filter((binding) => binding.operands > 1);
  return element(
    'div',
    'ops',
    ...ops.map((op) => element('span', 'chip', op)),
    ...merged.map(({ operands }) => element('span', 'chip merged', `${operands} tensors, 1 binding`)),
  );
}

/** A range that comes back in later rows is memory being reused. */
function scratchOf({ bindings }: DispatchSummary, scratchBytes: number): HTMLElement {
  const ranges = bindings
    .filter(({ buffer }) => buffer.startsWith('scratch'))
    .map(({ offset, size, writable }) => {
      const range = element('span', writable ? 'range written' : 'range');
      range.title = `${writable ? 'Writes' : 'Reads'} ${formatBytes(size)} at ${formatBytes(offset)}`;
      range.style.left = `${(100 * offset) / scratchBytes}%`;
      range.style.width = `${(100 * size) / scratchBytes}%`;
      return range;
    });
  return element('div', 'lane', ...ranges);
}

export function drawPlan({ dispatches, scratchBytes }: PlanSummary, times: DispatchTime[]): void {
  const longest = times.reduce((most, time) => Math.max(most, time.milliseconds), 0);
  const timeOf = (index: number) => {
    if (times.length !== dispatches.length) return element('div', 'hint', 'not timed');
    const { milliseconds } = times[index];
    return element('div', 'hint', formatTime(milliseconds), meter(milliseconds / (longest || 1)));
  };
  const rows = dispatches.slice(0, MAX_ROWS).map((dispatch, index) => {
    const cells = [
      element('span', 'hint', String(index + 1)),
      opsOf(dispatch),
      timeOf(index),
      scratchOf(dispatch, scratchBytes),
    ];
    const bindings = dispatch.bindings.map(
      ({ buffer, offset, size, writable }) =>
        `// ${buffer}: bytes ${offset} to ${offset + size}${writable ? ', writable' : ''}\n`,
    );
    return element(
      'details',
      '',
      element('summary', 'step', ...cells),
      element('pre', '', ...bindings, dispatch.shader),
    );
  });
  const opsHeading = dispatches[0]?.shader ? 'Fused ops (open a row for its WGSL)' : 'Fused ops';
  const headings = ['', opsHeading, 'Time', 'Scratch bindings (solid: writable)'];
  byId('plan').replaceChildren(
    element('div', 'step heading hint', ...headings.map((text) => element('span', '', text))),
    ...rows,
    dispatches.length > MAX_ROWS ? element('p', 'hint', `And ${dispatches.length - MAX_ROWS} more.`) : '',
  );
  const ops = dispatches.reduce((total, dispatch) => total + dispatch.ops.length, 0);
  byId('plan-summary').textContent =
    `${count(ops, 'op')} in ${count(dispatches.length, 'kernel')}, ${formatBytes(scratchBytes)} of scratch memory`;
}
