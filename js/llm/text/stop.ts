/** How much of a text comes before any marker, or before what could turn out to start one if more is to come. */
export function safeLength(
  text: string,
  markers: readonly string[],
  isLast: boolean,
): { length: number; isFound: boolean } {
  const found = markers.map((marker) => text.indexOf(marker)).filter((index) => index >= 0);
  if (found.length > 0) return { length: Math.min(...found), isFound: true };
  let length = isLast ? text.length : 0;
  while (length < text.length && !markers.some((marker) => marker.startsWith(text.slice(length)))) length++;
  return { length, isFound: false };
}

/** Passes text on until a stop string appears, holding back whatever could still turn out to start one. */
export class StopFilter {
  stopped = false;
  #held = '';

  constructor(private readonly stops: readonly string[]) {}

  /** Takes the next text and gives what may be shown. After the `last`, nothing is held back. */
  push(next: string, last = false): string {
    if (this.stopped) return '';
    const text = this.#held + next;
    const { length, isFound } = safeLength(text, this.stops, last);
    [this.stopped, this.#held] = [isFound, text.slice(length)];
    return text.slice(0, length);
  }
}
