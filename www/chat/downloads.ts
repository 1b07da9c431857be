// The list of the download cache, which the other views fill too.
import { deleteCachedModel, listCachedModels } from 'weftml/llm';
import { byId, element } from '../dom.js';
import { formatBytes } from '../format.js';
import { Task } from '../task.js';

const task = new Task('cached');

/** `change` goes first. */
export function showDownloads(change?: () => Promise<unknown>): void {
  task.run(async (signal) => {
    await change?.();
    const rows = (await listCachedModels()).map(({ url, bytes, unfinished }) => {
      const remove = element('button', '', 'Delete');
      remove.addEventListener('click', () => showDownloads(() => deleteCachedModel(url)));
      const name = new URL(url).pathname.slice(1).replace('/resolve/main', '').replace(/\/$/, '');
      const size = `${unfinished ? 'unfinished, ' : ''}${formatBytes(bytes)}`;
      return element('li', 'bar', element('span', 'hint', `${name} (${size})`), remove);
    });
    signal.throwIfAborted();
    byId('cached').replaceChildren(...(rows.length > 0 ? rows : [element('li', 'hint', 'None.')]));
  });
}
