/// <reference types="vite/client" />
// The manual view: the repository's own Markdown, which is the only text that the demo reads as markup.
import { marked } from 'marked';
import { gfmHeadingId } from 'marked-gfm-heading-id';
import { byId, element, route } from './dom.js';

const PAGES = import.meta.glob<string>(['../README.md', '../docs/*.md', '../examples/*.ts'], {
  query: '?raw',
  import: 'default',
});
const PICTURES = import.meta.glob<string>('../docs/*.{png,svg}', { query: '?url', import: 'default', eager: true });
/** Stands for the repository's root, to resolve links. */
const ROOT = 'weft:/';

async function render(page: string): Promise<DocumentFragment | HTMLElement> {
  const text = await PAGES[`../${page}`]();
  if (!page.endsWith('.md')) return element('pre', '', text);
  const { content } = Object.assign(element('template'), { innerHTML: marked.parse(text) });
  for (const link of content.querySelectorAll('a')) {
    const { protocol, pathname, hash } = new URL(link.getAttribute('href') ?? '', ROOT + page);
    if (ROOT.startsWith(protocol)) link.href = `#manual?page=${pathname.slice(1)}&at=${hash.slice(1)}`;
  }
  for (const image of content.querySelectorAll('img'))
    image.src = PICTURES[`..${new URL(image.getAttribute('src') ?? '', ROOT + page).pathname}`];
  return content;
}

async function show(): Promise<void> {
  const [{ view, query }, address] = [route(), location.hash];
  if (view !== 'manual') return;
  const page = await render(`../${query.get('page')}` in PAGES ? String(query.get('page')) : 'README.md');
  if (address !== location.hash) return;
  byId('manual-view').replaceChildren(page);
  (document.getElementById(`manual--${query.get('at')}`) ?? document.body).scrollIntoView();
}

export function start(): void {
  marked.use(gfmHeadingId({ prefix: 'manual--' }));
  addEventListener('hashchange', show);
  show();
}
