// The conversation on the page.
import { byId, element } from '../dom.js';

const log = byId('messages');
/** In pixels. */
const NEAR_THE_END = 8;

/** Follows the end of the log, unless the reader has scrolled away from it. */
function grow(change: () => void): void {
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_THE_END;
  change();
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

function thumbnail(picture: File): HTMLElement {
  const image = Object.assign(element('img'), { src: URL.createObjectURL(picture), alt: picture.name });
  image
    .decode()
    .catch(() => {})
    .finally(() => URL.revokeObjectURL(image.src));
  return image;
}

export const clearLog = (): void => log.replaceChildren();

/** A question and its answer. */
export class Turn {
  readonly #thinking = element('p', 'hint');
  readonly #fold = element('details', '', element('summary', 'hint', 'Reasoning'), this.#thinking);
  readonly #text = element('span');
  readonly #bubbles: HTMLElement[];

  constructor(question: string, pictures: File[]) {
    this.#fold.hidden = true;
    this.#bubbles = [
      element('div', 'message user', ...pictures.map(thumbnail), question),
      element('div', 'message assistant', this.#fold, this.#text),
    ];
    log.append(...this.#bubbles);
    log.scrollTop = log.scrollHeight;
  }

  get answer(): string {
    return this.#text.textContent;
  }

  add(text: string, reasoning = ''): void {
    grow(() => {
      if (text) this.#text.append(text);
      if (reasoning) this.#thinking.append(reasoning);
      this.#fold.hidden &&= !reasoning.trim();
    });
  }

  remove(): void {
    for (const bubble of this.#bubbles) bubble.remove();
  }
}
