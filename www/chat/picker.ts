// Loads the model that is picked from the list, typed as an address, or dropped.
import type { Runtime } from 'weftml';
import { loadModel, type Model, type ModelSource } from 'weftml/llm';
import { byId, onSubmit } from '../dom.js';
import { onFiles } from '../files.js';
import { formatBytes } from '../format.js';
import { progressOf, stoppable } from '../task.js';
import { showDownloads } from './downloads.js';

const [list, address] = [byId<HTMLSelectElement>('model'), byId<HTMLInputElement>('model-url')];

/** `onLoad` gets each model once it is ready, so a load that fails costs nothing. */
export function startPicker(runtime: Runtime, onLoad: (model: Model) => void): void {
  const task = stoppable('model', (isBusy) => {
    byId('model-progress').hidden = !isBusy;
    showDownloads();
  });
  const load = (source: ModelSource, name: string) =>
    task.run(async (signal) => {
      const model = await loadModel(source, { runtime, onProgress: progressOf('model'), signal });
      const { architecture, contextLength, gpuBytes } = model.info;
      byId('model-status').textContent =
        `${name}: ${architecture}, ${contextLength} tokens of context, ${formatBytes(gpuBytes)}`;
      onLoad(model);
    });

  // Only the last choice shows.
  list.addEventListener('change', () => {
    address.value = '';
  });
  address.addEventListener('input', () => {
    list.selectedIndex = address.value.trim() ? -1 : 0;
  });
  onSubmit('model-form', () => load(address.value.trim() || { repo: list.value }, address.value.trim() || list.value));
  for (const id of ['model-drop', 'model-folder'])
    onFiles(id, (files) => load(files, files[0].webkitRelativePath.split('/')[0] || files[0].name));
  addEventListener('hashchange', () => showDownloads());
  showDownloads();
}
