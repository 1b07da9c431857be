// Work that a view starts, and that the visitor may stop or replace.
import type { Progress } from 'weftml';
import { byId } from './dom.js';

/** Runs one action at a time, and the latest wins. It shows a failure in the element `${name}-error`. */
export class Task {
  #latest = new AbortController();

  /** `onBusy` hears when work starts and ends. */
  constructor(
    private readonly name: string,
    private readonly onBusy?: (isBusy: boolean) => void,
  ) {}

  stop(): void {
    this.#latest.abort();
  }

  async run(action: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    this.stop();
    const [own, alert] = [new AbortController(), byId(`${this.name}-error`)];
    this.#latest = own;
    alert.textContent = '';
    this.onBusy?.(true);
    try {
      await action(own.signal);
    } catch (error) {
      if (!own.signal.aborted) alert.textContent = error instanceof Error ? error.message : String(error);
    }
    if (this.#latest === own) this.onBusy?.(false);
  }
}

/** A task that the button `${name}-stop` stops. A button of its own, since a double click on a toggle would start anew. */
export function stoppable(name: string, onBusy?: (isBusy: boolean) => void): Task {
  const button = byId<HTMLButtonElement>(`${name}-stop`);
  const task = new Task(name, (isBusy) => {
    button.disabled = !isBusy;
    onBusy?.(isBusy);
  });
  button.addEventListener('click', () => task.stop());
  return task;
}

type OnProgress = (progress: Progress) => void;

export function progressOf(name: string): OnProgress {
  const bar = byId<HTMLProgressElement>(`${name}-progress`);
  bar.removeAttribute('value');
  return ({ loaded, total }) => {
    if (total > 0) bar.value = loaded / total;
  };
}

/** Loads on first use, under the bar `${name}-progress`, and again only if that failed. */
export function onFirstUse<T>(name: string, load: (onProgress: OnProgress) => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  const attempt = async () => {
    byId(`${name}-progress`).hidden = false;
    try {
      return await load(progressOf(name));
    } catch (error) {
      loading = undefined;
      throw error;
    } finally {
      byId(`${name}-progress`).hidden = true;
    }
  };
  return () => {
    loading ??= attempt();
    return loading;
  };
}
