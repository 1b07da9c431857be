// Opens the runtime, and shows the view that the address names.
import { type Runtime, WeftError } from 'weftml';
import { backend, describeBackend, openRuntime } from './backend.js';
import { byId, route } from './dom.js';

/** A view's code is fetched when it is first shown, so the tokenizer waits for the chat. */
const VIEWS = new Map<string, () => Promise<{ start(rt: Runtime): void }>>([
  ['graph', () => import('./graph/view.js')],
  ['chat', () => import('./chat/view.js')],
  ['search', () => import('./search.js')],
  ['speech', () => import('./speech.js')],
  ['vision', () => import('./vision.js')],
  ['onnx', () => import('./onnx.js')],
  ['device', () => import('./device.js')],
  ['manual', () => import('./manual.js')],
]);
const started = new Set<string>();
const currentView = (): string => (VIEWS.has(route().view) ? route().view : 'graph');

async function show(rt: Runtime): Promise<void> {
  const wanted = currentView();
  const view = await VIEWS.get(wanted)?.();
  if (!started.has(wanted)) view?.start(rt);
  started.add(wanted);
  if (wanted !== currentView()) return;
  for (const link of document.querySelectorAll<HTMLAnchorElement>('nav a')) {
    const isCurrent = link.hash === `#${wanted}`;
    link.ariaCurrent = isCurrent ? 'page' : null;
    byId(`${link.hash.slice(1)}-view`).hidden = !isCurrent;
  }
}

function showFailure(error: unknown): void {
  const code = error instanceof WeftError ? error.code : undefined;
  const isDownload = code === 'network' || code === 'bad-file';
  byId('failure-title').textContent = isDownload ? 'Weft could not be downloaded' : 'The page could not start';
  byId('failure-reason').textContent = error instanceof Error ? error.message : String(error);
  byId('no-gpu').hidden = code !== 'no-webgpu';
  byId('failure').hidden = false;
}

const choice = byId<HTMLSelectElement>('backend');
choice.value = backend;
choice.addEventListener('change', () => location.assign(`?backend=${choice.value}${location.hash}`));
// A file that misses its target would replace the page, and the conversation with it.
for (const type of ['dragover', 'drop'] as const)
  addEventListener(type, (event) => event.dataTransfer?.types.includes('Files') && event.preventDefault());

try {
  const rt = await openRuntime();
  byId('adapter').textContent = describeBackend(rt);
  if (rt.info.backend === 'webgpu')
    rt.device.lost.then(() => byId('adapter').replaceChildren('The GPU was lost: reload the page'));
  addEventListener('hashchange', () => show(rt).catch(showFailure));
  show(rt).catch(showFailure);
} catch (error) {
  byId('adapter').textContent = 'Not running';
  showFailure(error);
}
