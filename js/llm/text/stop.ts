/** Passes text on until a stop string appears, holding back whatever could still turn out to start one. */
export class StopFilter {
  stopped = false;
  #held = '';

  constructor(private readonly stops: readonly string[]) {}

  /** Takes the next text and gives what may be shown. After the `last`, nothing is held back. */
  push(next: string, last = false): string {
    if (this.stopped) return '';
    const text = this.#held + next;
    const found = this.stops.map((stop) => text.indexOf(stop)).filter((index) => index >= 0);
    this.stopped = found.length > 0;
    if (this.stopped) return text.slice(0, Math.min(...found));
    let safe = last ? text.length : 0;
    while (safe < text.length && !this.stops.some((stop) => stop.startsWith(text.slice(safe)))) safe++;
    this.#held = text.slice(safe);
    return text.slice(0, safe);
  }
}
