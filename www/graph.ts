// The graph view: runs the editor's code, and shows its result and its plan.
import { type Runtime, Tensor } from 'weftml';
import { byId, onSubmit, reportTo } from './dom.js';
import { EXAMPLES } from './examples.js';
import { drawPlan } from './plan.js';
import { random } from './random.js';
import { type Grid, heatMap, numberTable } from './result.js';

const code = byId<HTMLTextAreaElement>('code');
const example = byId<HTMLSelectElement>('example');
const display = byId<HTMLSelectElement>('display');
let grid: Grid | undefined;

function showResult(): void {
  if (grid) byId('result').replaceChildren(display.value === 'heat' ? heatMap(grid) : numberTable(grid));
}

async function run(rt: Runtime): Promise<void> {
  const body = new Function('rt', 'random', code.value);
  const result: unknown = rt.scope(() => body(rt, (...shape: number[]) => random(rt, ...shape)));
  if (!(result instanceof Tensor)) throw new Error('The code must end by returning a tensor.');
  try {
    const plan = rt.explain(result);
    const times = rt.info.features.includes('timestamp-query') ? await rt.profile(() => result) : [];
    const values = Array.from<number | bigint, number>(await result.read(), Number);
    grid = { values, width: result.shape.at(-1) || 1 };
    byId('result-type').textContent = `${result.dtype} [${result.shape.join(', ')}]`;
    showResult();
    drawPlan(plan, times);
  } finally {
    result.dispose();
  }
}

export function start(rt: Runtime): void {
  // One at a time, as a runtime has one profile.
  let running = Promise.resolve();
  const submit = () => {
    running = running.then(() => reportTo('graph-error', () => run(rt)));
  };
  const openExample = () => {
    code.value = EXAMPLES[example.value];
    submit();
  };
  example.append(...Object.keys(EXAMPLES).map((name) => new Option(name)));
  example.addEventListener('change', openExample);
  display.addEventListener('change', showResult);
  code.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) submit();
  });
  onSubmit('graph-form', submit);
  openExample();
}
