// How each family of models marks its thinking and writes its calls of tools.
import { GEMMA, JSON_ARGUMENTS, type Notation, PYTHON, XML } from './notations.js';

export interface ThinkingSyntax {
  open: string;
  close: string;
  /** Comes between the thinking and the reply. */
  gap: string;
  /** Begins a reply that is not a call. */
  lead: string;
}

/** Calls are `trigger + first`, a name, `afterName` and arguments; then `next` and another such call, or else `last`. */
export interface CallSyntax {
  /** Finds the family's chat templates. */
  sign: RegExp;
  trigger: string;
  first: string;
  afterName: string;
  arguments: Notation;
  /** Without it, an answer is either text or a single call. */
  next?: string;
  last: string;
}

const THINKING: ThinkingSyntax[] = [
  {
    open: '<|channel|>analysis<|message|>',
    close: '<|end|><|start|>assistant',
    gap: '',
    lead: '<|channel|>final<|message|>',
  },
  { open: '<|channel>thought', close: '<channel|>', gap: '', lead: '' },
  { open: '[THINK]', close: '[/THINK]', gap: '', lead: '' },
  { open: '<think>', close: '</think>', gap: '\n\n', lead: '' },
];

/** Qwen's and SmolLM3's. A model that has no syntax of its own is told to use this one. */
export const HERMES: CallSyntax = {
  sign: /<tool_call>[\s\S]*"arguments/,
  trigger: '<tool_call>',
  first: '\n{"name": "',
  afterName: '", "arguments": ',
  arguments: JSON_ARGUMENTS,
  next: '}\n</tool_call>\n<tool_call>\n{"name": "',
  last: '}\n</tool_call>',
};

const mistralList = (sign: RegExp, first: string): CallSyntax => ({
  ...HERMES,
  sign,
  trigger: '[TOOL_CALLS]',
  first,
  next: '}, {"name": "',
  last: '}]',
});

const CALLS: CallSyntax[] = [
  {
    sign: /<function=/,
    trigger: '<tool_call>',
    first: '\n<function=',
    afterName: '>\n',
    arguments: XML,
    next: '</function>\n</tool_call>\n<tool_call>\n<function=',
    last: '</function>\n</tool_call>',
  },
  HERMES,
  {
    sign: /<\|tool_call>/,
    trigger: '<|tool_call>',
    first: 'call:',
    afterName: '',
    arguments: GEMMA,
    next: '<tool_call|><|tool_call>call:',
    last: '<tool_call|>',
  },
  {
    sign: /<\|tool_call_start\|>|List of tools: /,
    trigger: '<|tool_call_start|>',
    first: '[',
    afterName: '',
    arguments: PYTHON,
    next: ', ',
    last: ']<|tool_call_end|>',
  },
  {
    sign: /<\|channel\|>commentary/,
    trigger: '<|channel|>commentary',
    first: ' to=functions.',
    afterName: ' <|constrain|>json<|message|>',
    arguments: JSON_ARGUMENTS,
    last: '',
  },
  {
    sign: /"parameters": dictionary/,
    trigger: '{"name"',
    first: ': "',
    afterName: '", "parameters": ',
    arguments: JSON_ARGUMENTS,
    last: '}',
  },
  {
    sign: /\[ARGS\]/,
    trigger: '[TOOL_CALLS]',
    first: '',
    afterName: '[ARGS]',
    arguments: JSON_ARGUMENTS,
    next: '[TOOL_CALLS]',
    last: '',
  },
  mistralList(/\[TOOL_CALLS\] \[/, ' [{"name": "'),
  mistralList(/\[TOOL_CALLS\]/, '[{"name": "'),
];

/** `has` tells whether the model's template or vocabulary has a marker. */
export function thinkingSyntax(has: (marker: string) => boolean): ThinkingSyntax | undefined {
  return THINKING.find(({ open }) => has(open));
}

/** That of a template which lists tools itself. */
export function callSyntax(template: string): CallSyntax | undefined {
  return /\btools\b/.test(template) ? CALLS.find(({ sign }) => sign.test(template)) : undefined;
}
