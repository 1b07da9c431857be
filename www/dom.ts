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

/** A name and a figure, over a meter. */
export function scoreRow(name: string, figure: string, share: number): HTMLElement {
  return element(
    'div',
    '',
    element('p', 'score', element('span', '', name), element('span', 'hint', figure)),
    meter(share),
  );
}

export function listFacts(id: string, facts: [name: string, value: string][]): void {
  byId(id).replaceChildren(...facts.flatMap(([name, value]) => [element('dt', '', name), element('dd', '', value)]));
}

export function onSubmit(id: string, action: () => void): void {
  byId(id).addEventListener('submit', (event) => {
    event.preventDefault();
    action();
  });
}

/** What the address says, as in `#graph?code=…`. */
export function route(): { view: string; query: URLSearchParams } {
  const [view, query] = location.hash.slice(1).split('?');
  return { view: view || 'graph', query: new URLSearchParams(query) };
}
