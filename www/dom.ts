// Small helpers for the page. Strings only ever enter it as text.

/** An element of index.html. */
export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = '',
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** A bar filled to `share`, from 0 to 1. */
export function meter(share: number): HTMLElement {
  const bar = element('div', 'meter');
  bar.style.setProperty('--share', `${100 * share}%`);
  return bar;
}

export function formatNumber(value: number): string {
  return String(Number(value.toPrecision(3)));
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${formatNumber(bytes / 1000 ** power)} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

/** Runs an action, and shows its failure in the element `id`. Stopping is no failure. */
export async function reportTo(id: string, action: () => Promise<void>): Promise<void> {
  byId(id).textContent = '';
  try {
    await action();
  } catch (error) {
    if (error instanceof DOMException && error.name === 'AbortError') return;
    byId(id).textContent = error instanceof Error ? error.message : String(error);
  }
}

export function onSubmit(id: string, action: () => void): void {
  byId(id).addEventListener('submit', (event) => {
    event.preventDefault();
    action();
  });
}

/** Takes files that are dropped on a label, or chosen with the input inside it. */
export function onFiles(id: string, action: (files: File[]) => void): void {
  const zone = byId(id);
  const input = zone.querySelector('input') as HTMLInputElement;
  const take = (files?: FileList | null) => files?.length && action([...files]);
  input.addEventListener('change', () => {
    take(input.files);
    input.value = '';
  });
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle('over', type === 'dragover');
      if (type === 'drop') take(event.dataTransfer?.files);
    });
  }
}

/** Shows the progress bar `id` while `load` runs. */
export async function withProgress<T>(
  id: string,
  load: (onProgress: (progress: { loaded: number; total: number }) => void) => Promise<T>,
): Promise<T> {
  const bar = byId<HTMLProgressElement>(id);
  bar.removeAttribute('value');
  bar.hidden = false;
  try {
    return await load(({ loaded, total }) => {
      if (total > 0) bar.value = loaded / total;
    });
  } finally {
    bar.hidden = true;
  }
}
