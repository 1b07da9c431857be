// What an answer is made of: thinking, then text in some format, or calls. It gives the grammar of the whole.
import { unsupported } from '../../files/file.js';
import type { Json } from '../../files/json.js';
import type { ResponseFormat, Tool, ToolCall } from '../types.js';
import { Arguments } from './arguments.js';
import { isGbnf, larkFromGbnf } from './gbnf.js';
import { ANY, either, Lark, literal } from './lark.js';
import { enginePattern } from './pattern.js';
import { jsonRule, narrowed } from './schema.js';
import type { CallSyntax, ThinkingSyntax } from './syntax.js';

/** Mistral's templates take no other length. */
const ID_LENGTH = 9;

export interface Thinking extends ThinkingSyntax {
  /** Whether the prompt has opened it, leaves that to the model, or allows none. */
  state: 'open' | 'optional' | 'closed';
  /** Otherwise it stays in the text, with its markers. */
  isSplit: boolean;
}

/** The calls that an answer may make. */
export class Calls {
  readonly #tools: { head: string; name: string; schema: Json; own: Arguments | undefined }[];

  /** With no tools, the answer must not make any. */
  constructor(
    readonly syntax: CallSyntax,
    tools: readonly Tool[],
    readonly isRequired: boolean,
    readonly isSingle: boolean,
  ) {
    const { afterName, arguments: notation } = syntax;
    this.#tools = tools.map(({ name, parameters = { properties: {} } }) => {
      const what = `chat: the parameters of ${name}`;
      const schema = narrowed({ ...parameters, type: 'object' }, what);
      return {
        head: name + afterName,
        name,
        schema,
        own: notation.members && new Arguments(schema, notation.members, what),
      };
    });
  }

  get isAllowed(): boolean {
    return this.#tools.length > 0;
  }

  /** All that follows the trigger. */
  rule(lark: Lark): string {
    const { first, next, last } = this.syntax;
    const each = this.#tools.map(({ head, schema, own }) => `${literal(head)} ${own?.rule(lark) ?? jsonRule(schema)}`);
    const call = lark.rule('call', () => either(each));
    const more = next === undefined || this.isSingle ? '' : `(${literal(next)} ${call})*`;
    return `${literal(first)} ${call} ${more} ${literal(last)}`;
  }

  /** The whole calls of a text that follows the grammar, from its trigger on. */
  read(text: string): ToolCall[] {
    const { trigger, first, next = '', arguments: notation } = this.syntax;
    const [calls, bracket]: [ToolCall[], string] = [[], notation.members?.brackets[0] ?? ''];
    for (let rest = text.slice((trigger + first).length); ; ) {
      const tool = this.#tools.find(({ head }) => rest.startsWith(head + bracket));
      const found = tool && notation.read(rest.slice(tool.head.length), (key, value) => !!tool.own?.isRaw(key, value));
      if (!found) return calls;
      const digits = crypto.getRandomValues(new Uint8Array(ID_LENGTH));
      calls.push({
        id: Array.from(digits, (digit) => (digit % 36).toString(36)).join(''),
        name: tool.name,
        arguments: found[0],
      });
      rest = rest.slice(tool.head.length + found[1] + next.length);
    }
  }
}

export interface Reply {
  thinking?: Thinking;
  format?: ResponseFormat;
  calls?: Calls;
}

/** `unlike` ends a terminal, with what it must not begin as. */
function formatRule(lark: Lark, format: ResponseFormat, unlike: string, what: string): string {
  if (format.type === 'json') return jsonRule(narrowed(format.schema ?? { type: 'object' }, what));
  if (format.type === 'regex') return lark.terminal(`/${enginePattern(format.pattern, what) || '()'}/${unlike}`);
  return format.type === 'choice' ? lark.terminal(either(format.choices.map(literal)) + unlike) : '@own';
}

/** The grammars for `Guides.open`. */
export function grammarsOf({ thinking, format, calls }: Reply, what: string): string[] {
  const lark = new Lark();
  const { open = '', close = '', gap = '', lead = '', state = 'closed' } = thinking ?? {};
  const trigger = literal(calls?.syntax.trigger ?? '');
  const mayFollowText = calls?.syntax.next !== undefined;

  // The lexer takes the longest match and never goes back, so free text must exclude what else could begin here.
  const unlike = (...starts: string[]) => starts.map((start) => ` & ~(${start} ${ANY})`).join('');
  const notThinking = state === 'optional' && !lead ? unlike(literal(open)) : '';
  const notCall = calls ? unlike(mayFollowText && !format ? `${ANY} ${trigger}` : trigger) : '';
  const excluded = lead ? '' : notThinking + notCall;
  const text = () => (format ? formatRule(lark, format, excluded, what) : lark.terminal(ANY + excluded));

  const replies = calls?.isRequired ? [] : [`${literal(lead)} ${text()}`];
  if (calls?.isAllowed) {
    if (format?.type === 'json' && !calls.isRequired && calls.syntax.trigger[0] === '{')
      throw unsupported(
        `${what}: this model's calls cannot be told from a JSON answer; set toolChoice to 'required' or 'none'`,
      );
    const followsText = mayFollowText && !format && !calls.isRequired;
    replies.push(`${followsText ? lark.shortest(`(${ANY} ${trigger})${notThinking}`) : trigger} ${calls.rule(lark)}`);
  }
  const thought = () =>
    `(${lark.shortest(`${literal(state === 'open' ? '' : open)} ${ANY} ${literal(close)}`)} ${literal(gap)})`;
  const main = lark.text(`${state === 'closed' ? '' : thought()}${state === 'optional' ? '?' : ''} ${either(replies)}`);
  if (format?.type !== 'grammar') return [main];
  return [main, isGbnf(format.grammar) ? larkFromGbnf(format.grammar, what) : format.grammar];
}
