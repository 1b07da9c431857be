// Checks of what callers pass. `what` names the argument in the message, as in "loadModel: contextLength".
import { WeftError } from './errors.js';

/** Returns the value if it is acceptable, and throws `invalid-argument` if not. */
export type Check<T> = (value: unknown, what: string) => T;

/** An `invalid-argument` error. */
export function invalid(message: string): WeftError {
  return new WeftError('invalid-argument', message);
}

/** A short account of any value, which runs none of the value's own code. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return `an array of length ${value.length}`;
  if (typeof value !== 'object' || value === null) return String(value);
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  return kind === 'Object' ? 'an object' : `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`;
}

/** The error for a value that is not what was expected. */
export function mismatch(what: string, expected: string, value: unknown): WeftError {
  return invalid(`${what} must be ${expected}, but is ${describe(value)}`);
}

/** Makes a check from a test and the words for what passes it. */
export function check<T>(expected: string, accepts: (value: unknown) => boolean): Check<T> {
  return (value, what) => {
    if (!accepts(value)) throw mismatch(what, expected, value);
    return value as T;
  };
}

/** Whether a value is an object literal, from any realm, rather than an array or a class's instance. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export const boolean: Check<boolean> = check('true or false', (value) => typeof value === 'boolean');
export const string: Check<string> = check('a string', (value) => typeof value === 'string');
export const signal: Check<AbortSignal> = check('an AbortSignal', (value) => value instanceof AbortSignal);

/** A function, taken on trust to have the signature `F`. */
export function callback<F>(): Check<F> {
  return check('a function', (value) => typeof value === 'function');
}

function range(min: number, max: number): string {
  return max >= Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
}

/** A whole number in a range, both ends included. */
export function integer(min: number, max = Number.MAX_SAFE_INTEGER): Check<number> {
  const accepts = (value: unknown) => Number.isInteger(value) && (value as number) >= min && (value as number) <= max;
  return check(`a whole number ${range(min, max)}`, accepts);
}

/** A finite number in a range, both ends included. */
export function number(min: number, max = Number.MAX_VALUE): Check<number> {
  return check(`a number ${range(min, max)}`, (value) => typeof value === 'number' && value >= min && value <= max);
}

/** One of a few strings. */
export function oneOf<const T extends string>(...choices: T[]): Check<T> {
  return check(`one of ${choices.map((choice) => `'${choice}'`).join(', ')}`, (value) => choices.includes(value as T));
}

/** An array whose items all pass a check. Gives a copy. */
export function arrayOf<T>(item: Check<T>): Check<T[]> {
  return (value, what) => {
    if (!Array.isArray(value)) throw mismatch(what, 'an array', value);
    return Array.from(value, (entry, index) => item(entry, `${what}[${index}]`));
  };
}

/** Checks an optional options object. An unknown key is an error; an `undefined` value counts as absent. */
export function checkOptions<Checks extends Record<string, Check<unknown>>>(
  call: string,
  options: unknown,
  checks: Checks,
): { [Key in keyof Checks]?: ReturnType<Checks[Key]> } {
  if (options === undefined) return {};
  if (!isPlainObject(options)) throw mismatch(`${call}: the options`, 'an object', options);
  const checked: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(options)) {
    if (!Object.hasOwn(checks, key)) {
      throw invalid(`${call}: unknown option ${describe(key)}; the options are ${Object.keys(checks).join(', ')}`);
    }
    if (value !== undefined) checked[key] = checks[key](value, `${call}: ${key}`);
  }
  return checked as { [Key in keyof Checks]?: ReturnType<Checks[Key]> };
}

/**
 * Refuses the arguments after a function's last, which JavaScript would drop in silence. `undefined` counts as absent,
 * and so does the event that a listener is given. Functions take them as `...surplus`, behind an overload without it.
 */
export function refuseSurplus(call: string, surplus: readonly unknown[]): void {
  const extra = surplus.find((value) => value !== undefined && !(value instanceof Event));
  if (extra === undefined) return;
  const keys = isPlainObject(extra) ? Object.keys(extra) : [];
  const found = keys.length > 0 ? `the option ${keys.map(describe).join(', ')}` : describe(extra);
  throw invalid(`${call}: too many arguments; it has no place for ${found}`);
}
