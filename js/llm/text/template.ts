// Runs a model's chat template. It is interpreted, sees only the values given to it, and has a budget.
import { Environment, Interpreter, Template } from '@huggingface/jinja';
import { invalid } from '../../check.js';
import { WeftError } from '../../errors.js';
import { badFile } from '../../files/file.js';

const MAX_TEMPLATE_LENGTH = 1 << 20;
const MAX_STEPS = 1_000_000;
const MAX_VALUE_LENGTH = 1 << 24;
const MAX_RANGE = 100_000;

function overBudget(what: string): WeftError {
  return badFile(`the chat template ${what}`);
}

type Statement = Parameters<Interpreter['evaluate']>[0];
type Value = ReturnType<Interpreter['evaluate']>;

/** The parts of a syntax node that a method call has. */
interface MethodCall {
  callee?: { object?: Statement; property?: { value?: unknown }; computed?: boolean };
  args?: Statement[];
}

class BoundedInterpreter extends Interpreter {
  #steps = 0;

  /** The library ignores the argument of `strip`, `lstrip` and `rstrip`, on which Qwen's templates rely. */
  #strip({ callee, args }: MethodCall, environment: Environment): Value | undefined {
    const method = callee?.computed ? undefined : callee?.property?.value;
    if (args?.length !== 1 || !(method === 'strip' || method === 'lstrip' || method === 'rstrip')) return undefined;
    const [text, unwanted] = [callee?.object, args[0]].map((node) => this.evaluate(node, environment).value);
    if (typeof text !== 'string' || typeof unwanted !== 'string') return undefined;
    const characters = [...text];
    const kept = (character: string) => !unwanted.includes(character);
    const start = method === 'rstrip' ? 0 : characters.findIndex(kept);
    const end = method === 'lstrip' ? characters.length : characters.findLastIndex(kept) + 1;
    return new Environment().set('stripped', start < 0 ? '' : characters.slice(start, end).join(''));
  }

  override evaluate(statement: Statement, environment: Environment): Value {
    const result = this.#strip((statement ?? {}) as MethodCall, environment) ?? super.evaluate(statement, environment);
    const { value } = result;
    const length = typeof value === 'string' || Array.isArray(value) ? value.length : 0;
    if (length > MAX_VALUE_LENGTH) throw overBudget(`made a value past the limit of ${MAX_VALUE_LENGTH} items`);
    // A filter takes time in proportion to its operand, so a long value counts as more steps.
    this.#steps += 1 + length / (Array.isArray(value) ? 64 : 4096);
    if (this.#steps > MAX_STEPS) throw overBudget(`ran past the limit of ${MAX_STEPS} steps`);
    return result;
  }
}

function range(first: number, second?: number, step = 1): number[] {
  const [start, stop] = second === undefined ? [0, first] : [first, second];
  const length = Math.max(Math.ceil((stop - start) / step), 0);
  if (!(length <= MAX_RANGE)) throw overBudget(`asked for a range past the limit of ${MAX_RANGE} items`);
  return Array.from({ length }, (_, index) => start + index * step);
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

const GLOBALS = {
  ...{ true: true, false: false, none: null, True: true, False: false, None: null },
  range,
  strftime_now: strftimeNow,
  raise_exception(message: unknown): never {
    throw invalid(`the chat template refuses these messages: ${message}`);
  },
};

/** Parses a template into a function from its variables to its text. */
export function compileTemplate(source: string): (variables: Record<string, unknown>) => string {
  if (source.length > MAX_TEMPLATE_LENGTH) throw overBudget(`is past the limit of ${MAX_TEMPLATE_LENGTH} characters`);
  let template: Template;
  try {
    // Python's Jinja reads every kind of line end as \n.
    template = new Template(source.replace(/\r\n?/g, '\n'));
  } catch (cause) {
    throw badFile(`the chat template cannot be parsed: ${(cause as Error).message}`, cause);
  }
  return (variables) => {
    try {
      const environment = new Environment();
      for (const [name, value] of Object.entries({ ...GLOBALS, ...variables })) environment.set(name, value);
      return String(new BoundedInterpreter(environment).run(template.parsed).value);
    } catch (cause) {
      if (cause instanceof WeftError) throw cause;
      const message = `the chat template failed on these messages: ${(cause as Error).message}`;
      throw new WeftError(cause instanceof RangeError ? 'bad-file' : 'invalid-argument', message, { cause });
    }
  };
}
