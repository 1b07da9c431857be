// Rewrites JavaScript's regular expressions for the engine, whose classes would otherwise allow more.
import { unsupported } from '../../files/file.js';

const SPACES = String.raw`\t-\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff`;
const CLASSES: Record<string, string> = { d: '0-9', w: '0-9A-Za-z_', s: SPACES };
const ESCAPE = String.raw`\\(?:[pPu]\{.*?\}|[^])`;
const PART = new RegExp(String.raw`${ESCAPE}|\[(?:${ESCAPE}|[^\]\\])*\]|\(\?<?[=!]|\{\d+(?:,\d*)?\}|[.{}/\n\r]`, 'gu');
/** In a class, the engine gives a meaning to more signs. */
const CLASS_PART = new RegExp(String.raw`${ESCAPE}|[[&~/\n\r]|(?<=-)-`, 'gu');
const NOT_REGULAR = /^(\(\?|\\[bBk1-9])/;

function rewritten(part: string): string {
  const [, escaped] = /^\\(.)$/su.exec(part) ?? [];
  const members = escaped && CLASSES[escaped.toLowerCase()];
  if (members) return `[${escaped < 'a' ? '^' : ''}${members}]`;
  const sign = escaped === '0' ? '\0' : (escaped ?? part);
  return /^[^A-Za-z]$/u.test(sign) ? `\\u{${sign.codePointAt(0)?.toString(16)}}` : part;
}

export function enginePattern(pattern: string, what: string): string {
  return pattern.replace(PART, (part) => {
    if (NOT_REGULAR.test(part))
      throw unsupported(`${what}: a pattern with ${part} cannot be enforced, as in ${JSON.stringify(pattern)}`);
    if (part === '.') return String.raw`[^\n\r\u2028\u2029]`;
    if (part === '[^]') return String.raw`[\s\S]`;
    return part[0] === '[' ? `[${part.slice(1).replace(CLASS_PART, rewritten)}` : rewritten(part);
  });
}
