// Decides, from a model's text and a call's options, what its answer may be made of.
import type { Settings } from '../options.js';
import type { TextTools } from '../text/tokenizer.js';
import { type Guide, Guides } from './guide.js';
import { Calls, grammarsOf, type Reply, type Thinking } from './reply.js';
import { type CallSyntax, callSyntax, HERMES, type ThinkingSyntax, thinkingSyntax } from './syntax.js';

/** Enough tokens for any marker, however it is spelled. */
const TAIL_TOKENS = 64;

export class Structure {
  readonly #thinking: ThinkingSyntax | undefined;
  readonly #calls: CallSyntax | undefined;
  readonly #guides: Guides;

  constructor(
    private readonly text: TextTools,
    vocabSize: number,
  ) {
    const template = text.templates.toolUse ?? text.templates.default ?? '';
    const isToken = (marker: string) =>
      [...text.tokenizer.added.find(marker)].some(({ token }) => token.content === marker);
    this.#thinking = thinkingSyntax((marker) => template.includes(marker)) ?? thinkingSyntax(isToken);
    this.#calls = callSyntax(template);
    const markers = [this.#thinking ?? {}, this.#calls ?? HERMES, this.#calls?.arguments.members ?? {}].flatMap(
      Object.values,
    );
    this.#guides = new Guides(text, vocabSize, markers.filter((it) => typeof it === 'string').join());
  }

  /** Also gives the tokens to add to the prompt, which close a thinking that the answer has no place for. */
  reply(prompt: number[], settings: Settings): { reply: Reply; closing: number[] } {
    const { responseFormat: format, tools = [], toolChoice = 'auto' } = settings;
    // A model that was not trained on calls goes on with more of them, where it would rather go on with prose.
    const { parallelToolCalls = this.#calls !== undefined } = settings;
    const [named, isSplit] = [typeof toolChoice === 'object' && toolChoice.name, settings.splitReasoning ?? false];
    const usable = tools.filter(({ name }) => toolChoice !== 'none' && name === (named || name));
    const isRequired = toolChoice === 'required' || named !== false;
    const calls =
      tools.length > 0
        ? new Calls(this.#calls ?? HERMES, usable, isRequired, named !== false || !parallelToolCalls)
        : undefined;
    if (!this.#thinking || !(format || calls || isSplit)) return { reply: { format, calls }, closing: [] };

    const { tokenizer } = this.text;
    const [{ open, close, gap }, tail] = [this.#thinking, tokenizer.decode(prompt.slice(-TAIL_TOKENS)).trimEnd()];
    // Where a reply has a lead, what closes a thinking also begins each turn.
    const isClosed = tail.endsWith(close) && !this.#thinking.lead;
    const [isOpen, mayThink] = [tail.endsWith(open), isSplit || !(format || isRequired)];
    const state: Thinking['state'] = isClosed || !mayThink ? 'closed' : isOpen ? 'open' : 'optional';
    const closing = isOpen && !mayThink ? tokenizer.encodeWithin(close + gap) : [];
    return { reply: { thinking: { ...this.#thinking, state, isSplit }, format, calls }, closing };
  }

  /** Nothing for an answer that is free. */
  async guide(call: string, reply: Reply): Promise<Guide | undefined> {
    const options = [reply.format && 'responseFormat', reply.calls && 'tools'].filter(Boolean);
    const what = `${call}: ${options.join(' or ')}`;
    return options.length > 0 ? this.#guides.open(grammarsOf(reply, what), what) : undefined;
  }
}
