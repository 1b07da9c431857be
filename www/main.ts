import { createRuntime, type Runtime } from 'weftml';
import { byId } from './dom.js';

/** A view's code is fetched when it is first shown, so the tokenizer waits for the chat. */
const VIEWS: Record<string, () => Promise<{ start(rt: Runtime): void }>> = {
  graph: () => import('./graph.js'),
  chat: () => import('./chat.js'),
  vision: () => import('./vision.js'),
  device: () => import('./device.js'),
};
const started = new Set<string>();

async function show(rt: Runtime): Promise<void> {
  const current = Object.keys(VIEWS).find((name) => location.hash === `#${name}`) ?? 'graph';
  for (const link of document.querySelectorAll<HTMLAnchorElement>('nav a')) {
    link.ariaCurrent = link.hash === `#${current}` ? 'page' : null;
  }
  const { start } = await VIEWS[current]();
  if (!started.has(current)) start(rt);
  started.add(current);
  for (const link of document.querySelectorAll<HTMLAnchorElement>('nav a')) {
    byId(`${link.hash.slice(1)}-view`).hidden = link.ariaCurrent !== 'page';
  }
}

try {
  const rt = await createRuntime();
  const { vendor, architecture, description } = rt.info.adapter;
  byId('adapter').textContent = description || `${vendor} ${architecture}`.trim() || 'WebGPU';
  rt.device.lost.then(() => byId('adapter').replaceChildren('The GPU was lost: reload the page'));
  addEventListener('hashchange', () => show(rt));
  await show(rt);
} catch (error) {
  byId('adapter').textContent = 'No GPU';
  byId('no-gpu-reason').textContent = error instanceof Error ? error.message : String(error);
  byId('no-gpu').hidden = false;
}
