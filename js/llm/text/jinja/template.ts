// A model's chat template, with the globals that transformers gives it. It sees only the values passed to it.
import { invalid } from '../../../check.js';
import { WeftError } from '../../../errors.js';
import { badFile } from '../../../files/file.js';
import { withBudget } from './budget.js';
import { render, Scope } from './interpreter.js';
import { str } from './print.js';
import { type Parsed, parseTemplate } from './syntax.js';
import { TracedText } from './traced-text.js';
import { type Callable, Dict, iterate, type List, Namespace, toNumber, type Value } from './values.js';

const MAX_TEMPLATE_LENGTH = 1 << 20;
/** As in Jinja's sandbox. */
const MAX_RANGE = 100_000;

function range(args: List): List {
  const [start, stop, step = 1] = (args.length === 1 ? [0, ...args] : args).map(toNumber);
  const length = Math.max(Math.ceil((stop - start) / step), 0);
  if (!(length <= MAX_RANGE)) throw badFile(`the chat template asked for a range past the limit of ${MAX_RANGE} items`);
  return iterate(Array.from({ length }, (_, index) => start + index * step));
}

/** The keys and values of a call such as `dict(other, key=value)`. */
function pairsOf(...[[first], named]: Parameters<Callable>): List[] {
  const given = first instanceof Dict ? first.items() : iterate(first).map(iterate);
  return [...given, ...Array.from(named, ([key, value]) => [TracedText.of(key), value])];
}

/** Python's `strftime` in the C locale, whatever the browser's language. */
function strftimeNow(format: string): string {
  const now = new Date();
  const name = (options: Intl.DateTimeFormatOptions) => now.toLocaleDateString('en-US', options);
  const numbers: Record<string, number> = {
    Y: now.getFullYear(),
    y: now.getFullYear() % 100,
    m: now.getMonth() + 1,
    d: now.getDate(),
    H: now.getHours(),
    I: now.getHours() % 12 || 12,
    M: now.getMinutes(),
    S: now.getSeconds(),
  };
  return format.replace(/%(-?)([A-Za-z%])/g, (whole, unpadded: string, code: string) => {
    if (code in numbers) return String(numbers[code]).padStart(unpadded ? 1 : 2, '0');
    const style = code < 'a' ? 'long' : 'short';
    if (/[ab]/i.test(code)) return name(/a/i.test(code) ? { weekday: style } : { month: style });
    return { p: now.getHours() < 12 ? 'AM' : 'PM', '%': '%' }[code] ?? whole;
  });
}

const CONSTANTS = { true: true, false: false, none: null, True: true, False: false, None: null };

const FUNCTIONS: Record<string, Callable> = {
  range,
  dict: (...call) => new Dict(pairsOf(...call)),
  namespace: (...call) => new Namespace(new Map(pairsOf(...call).map(([key, value]) => [str(key).text, value]))),
  strftime_now: ([format]) => str(format).map(strftimeNow),
  raise_exception([message]) {
    throw invalid(`the chat template refuses these messages: ${str(message).text}`);
  },
};

export class Template {
  readonly #parsed: Parsed;

  constructor(source: string) {
    if (source.length > MAX_TEMPLATE_LENGTH)
      throw badFile(`the chat template is past the limit of ${MAX_TEMPLATE_LENGTH} characters`);
    try {
      this.#parsed = parseTemplate(source);
    } catch (cause) {
      throw badFile(`the chat template cannot be parsed: ${(cause as Error).message}`, cause);
    }
  }

  /** The strings that the template itself holds. */
  get literals(): string[] {
    return this.#parsed.literals;
  }

  render(variables: Record<string, Value>): TracedText {
    const scope = new Scope(undefined, new Map(Object.entries({ ...FUNCTIONS, ...variables, ...CONSTANTS })));
    try {
      return withBudget(() => render(this.#parsed.body, scope));
    } catch (cause) {
      if (cause instanceof WeftError) throw cause;
      const message = `the chat template failed on these messages: ${(cause as Error).message}`;
      // Anything else, such as a stack overflow, is not the fault of the messages.
      throw new WeftError(cause instanceof TypeError ? 'invalid-argument' : 'bad-file', message, { cause });
    }
  }
}
