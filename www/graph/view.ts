// The graph view: runs the editor's code, and shows its result and its plan.
import { byId, onSubmit, route } from '../dom.js';
import { recall, remember } from '../memory.js';
import { stoppable } from '../task.js';
import { Editor } from './editor.js';
import { EXAMPLES } from './examples.js';
import { liveTools } from './live.js';
import { drawPlan } from './plan.js';
import { type Grid, heatMap, numberTable } from './result.js';
import { runCode } from './run.js';

const LINK = 'From a link';
const [example, display] = [byId<HTMLSelectElement>('example'), byId<HTMLSelectElement>('display')];
const [editor, task] = [new Editor(byId('code'), run), stoppable('graph', (isBusy) => isBusy || task.stop())];
const sources = new Map(Object.entries(EXAMPLES));
let grid: Grid | undefined;

function showResult(): void {
  if (grid) byId('result').replaceChildren(display.value === 'heat' ? heatMap(grid) : numberTable(grid));
}

function clear(status = ''): void {
  task.stop();
  grid = undefined;
  for (const id of ['result', 'result-type', 'live', 'plan', 'plan-summary', 'graph-error']) byId(id).replaceChildren();
  byId('graph-status').textContent = status;
}

function run(): void {
  clear();
  task.run(async (signal) => {
    const outcome = await runCode(editor.code, liveTools(byId('live'), signal), signal);
    grid = outcome.grid;
    byId('result-type').textContent = outcome.type;
    showResult();
    drawPlan(outcome.plan, outcome.times);
  });
}

/** Only an example as it was written runs by itself. */
function open(name: string): void {
  const original = sources.get(name) as string;
  example.value = name;
  editor.open(name === LINK ? original : name, original);
  if (name !== LINK) {
    remember('example', name);
    history.replaceState(null, '', '#graph');
  }
  if (name === LINK) clear('This code came with the link. Read it before you press Run.');
  else if (editor.code !== original) clear('Your edits are kept. Press Run, or Reset.');
  else run();
}

function openLink(): boolean {
  const code = route().query.get('code');
  if (code === null) return false;
  if (!sources.has(LINK)) example.append(new Option(LINK));
  sources.set(LINK, code);
  open(LINK);
  return true;
}

async function copyLink(): Promise<void> {
  const link = new URL(`#graph?${new URLSearchParams({ code: editor.code })}`, location.href).href;
  const copying = async () => navigator.clipboard.writeText(link).then(() => 'The link is copied.');
  byId('graph-status').textContent = await copying().catch(() => `Copy this link: ${link}`);
}

export function start(): void {
  example.append(...Object.keys(EXAMPLES).map((name) => new Option(name)));
  example.addEventListener('change', () => open(example.value));
  display.addEventListener('change', showResult);
  byId('reset').addEventListener('click', () => {
    editor.code = sources.get(example.value) as string;
  });
  byId('share').addEventListener('click', copyLink);
  onSubmit('graph-form', run);
  addEventListener('hashchange', () => (route().view === 'graph' ? openLink() : task.stop()));
  if (!openLink()) open([...sources.keys()].find((name) => name === recall('example')) ?? example.value);
}
