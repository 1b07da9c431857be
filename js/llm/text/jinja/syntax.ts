// Parses a template with @huggingface/jinja, and names the shapes of its syntax tree, which it does not export.
import { parse, tokenize } from '@huggingface/jinja';

interface Name {
  type: 'Identifier';
  value: string;
}

export interface Call {
  type: 'CallExpression';
  callee: Expression;
  args: Argument[];
}

interface NamedArgument {
  type: 'KeywordArgumentExpression';
  key: Name;
  value: Expression;
}

interface Slice {
  type: 'SliceExpression';
  start?: Expression;
  stop?: Expression;
  step?: Expression;
}

export type Parameter = Name | NamedArgument;
export type Argument =
  | Expression
  | NamedArgument
  | { type: 'SpreadExpression'; argument: Expression }
  | { type: 'KeywordSpreadExpression'; argument: Expression };

export type Expression =
  | Name
  | Call
  | { type: 'StringLiteral'; value: string }
  | { type: 'IntegerLiteral' | 'FloatLiteral'; value: number }
  | { type: 'ArrayLiteral' | 'TupleLiteral'; value: Expression[] }
  | { type: 'ObjectLiteral'; value: Map<Expression, Expression> }
  | { type: 'MemberExpression'; object: Expression; property: Expression | Slice; computed: boolean }
  | { type: 'UnaryExpression'; operator: { value: string }; argument: Expression }
  | { type: 'BinaryExpression'; operator: { value: string }; left: Expression; right: Expression }
  | { type: 'FilterExpression'; operand: Expression; filter: Expression }
  | { type: 'SelectExpression'; lhs: Expression; test: Expression }
  | { type: 'Ternary'; condition: Expression; trueExpr: Expression; falseExpr: Expression };

export interface For {
  type: 'For';
  loopvar: Expression;
  iterable: Expression;
  body: Statement[];
  defaultBlock: Statement[];
}

export type Statement =
  | Expression
  | For
  | { type: 'Comment' | 'Break' | 'Continue' }
  | { type: 'If'; test: Expression; body: Statement[]; alternate: Statement[] }
  | { type: 'Set'; assignee: Expression; value: Expression | null; body: Statement[] }
  | { type: 'Macro'; name: Name; args: Parameter[]; body: Statement[] }
  | { type: 'CallStatement'; call: Call; callerArgs: Parameter[] | null; body: Statement[] }
  | { type: 'FilterStatement'; filter: Expression; body: Statement[] };

type Token = ReturnType<typeof tokenize>[number];

/** Matches the name of a filter that stands for a test. */
export const TEST_AS_FILTER = /^is (not )?(.*)/;

/** The library parses no test that has an argument, so `a is not eq b` becomes a filter named "is not eq". */
function testsAsFilters(tokens: Token[]): Token[] {
  const word = (at: number) => (tokens[at]?.type === 'Identifier' ? tokens[at].value : undefined);
  const rewritten: Token[] = [];
  for (let at = 0; at < tokens.length; at++) {
    const nameAt = at + (word(at + 1) === 'not' ? 2 : 1);
    if (word(at) !== 'is' || !word(nameAt)) {
      rewritten.push(tokens[at]);
      continue;
    }
    const name = tokens.slice(at, nameAt + 1).map(({ value }) => value);
    rewritten.push({ type: 'Pipe', value: '|' }, { type: 'Identifier', value: name.join(' ') });
    at = nameAt;
    const next = word(at + 1);
    const hasBareArgument = next
      ? !/^(and|or|if|else|is|in|not)$/.test(next)
      : tokens[at + 1]?.type.endsWith('Literal');
    if (hasBareArgument)
      rewritten.push({ type: 'OpenParen', value: '(' }, tokens[++at], { type: 'CloseParen', value: ')' });
  }
  return rewritten;
}

export interface Parsed {
  body: Statement[];
  /** The template's own strings, and its text outside of tags. */
  literals: string[];
}

export function parseTemplate(source: string): Parsed {
  // Python's Jinja reads every kind of line end as \n. The two options are those of transformers.
  const tokens = tokenize(source.replace(/\r\n?/g, '\n'), { lstrip_blocks: true, trim_blocks: true });
  return {
    body: parse(testsAsFilters(tokens)).body as Statement[],
    literals: tokens.filter(({ type }) => type === 'Text' || type === 'StringLiteral').map(({ value }) => value),
  };
}
