// Builds a grammar in llguidance's Lark.

/** Any text, as part of a terminal. */
export const ANY = '/(?s:.*)/';

export function literal(text: string): string {
  return JSON.stringify(text);
}

export function either(choices: string[]): string {
  return `(${choices.join(' | ')})`;
}

export class Lark {
  readonly #lines: string[] = [];
  readonly #names = new Map<string, string>();

  /** The name of the rule for `key`. Its body is built only once, and may lead back to it. */
  rule(key: string, body: () => string, attributes = ''): string {
    const known = this.#names.get(key);
    if (known) return known;
    const name = `r${this.#names.size}`;
    this.#names.set(key, name);
    this.#lines.push(`${name}${attributes}: ${body()}`);
    return name;
  }

  /** The lexer takes as much as it can. */
  terminal(body: string): string {
    const name = `T${this.#lines.length}`;
    this.#lines.push(`${name}: ${body}`);
    return name;
  }

  /** Ends as soon as it matches. */
  shortest(body: string): string {
    return this.rule(body, () => this.terminal(body), '[lazy]');
  }

  text(start: string): string {
    return [`start: ${start}`, ...this.#lines].join('\n');
  }
}
