// Runs a template's syntax tree as Python's Jinja does. docs/models.md says why the library's interpreter is not used.
import { spend } from './budget.js';
import { applyFilter, passesTest } from './filters.js';
import { getAttribute, getItem, getSlice, OPERATORS } from './operators.js';
import { str } from './print.js';
import { type Argument, type Expression, type For, type Parameter, type Statement, TEST_AS_FILTER } from './syntax.js';
import { TracedText } from './traced-text.js';
import {
  type Callable,
  Dict,
  Float,
  isTrue,
  iterate,
  Loop,
  Namespace,
  tuple,
  type Value,
  wrongType,
} from './values.js';

export class Scope {
  constructor(
    private readonly outer: Scope | undefined,
    private readonly variables = new Map<string, Value>(),
  ) {}

  get(name: string): Value {
    return this.variables.has(name) ? this.variables.get(name) : this.outer?.get(name);
  }

  set(name: string, value: Value): this {
    this.variables.set(name, value);
    return this;
  }
}

function evaluateArguments(nodes: Argument[], scope: Scope): [Value[], Map<string, Value>] {
  const [args, named] = [[] as Value[], new Map<string, Value>()];
  for (const node of nodes) {
    if (node.type === 'KeywordArgumentExpression') named.set(node.key.value, evaluate(node.value, scope));
    else if (node.type === 'SpreadExpression') args.push(...iterate(evaluate(node.argument, scope)));
    else if (node.type === 'KeywordSpreadExpression') {
      const dict = evaluate(node.argument, scope);
      for (const key of iterate(dict)) named.set(str(key).text, getItem(dict, key));
    } else args.push(evaluate(node, scope));
  }
  return [args, named];
}

function call(callee: Expression, nodes: Argument[], scope: Scope, caller?: Callable): Value {
  const callable = evaluate(callee, scope);
  if (typeof callable !== 'function') {
    const name = callee.type === 'MemberExpression' ? callee.property : callee;
    throw wrongType(name.type === 'Identifier' ? `the function "${name.value}"` : 'a function', callable);
  }
  const [args, named] = evaluateArguments(nodes, scope);
  return callable(args, caller ? named.set('caller', caller) : named);
}

function filter(node: Expression, value: Value, scope: Scope): Value {
  const [name, nodes] = node.type === 'CallExpression' ? [node.callee, node.args] : [node, []];
  if (name.type !== 'Identifier') throw new TypeError('a filter has no name');
  const [args, named] = evaluateArguments(nodes, scope);
  const [, not, test] = TEST_AS_FILTER.exec(name.value) ?? [];
  return test ? passesTest(test, value, args) === !not : applyFilter(name.value, value, args, named);
}

function evaluate(node: Expression, scope: Scope): Value {
  spend();
  const resultOf = (child: Expression | undefined) => child && evaluate(child, scope);
  switch (node.type) {
    case 'Identifier':
      return scope.get(node.value);
    case 'StringLiteral':
      return TracedText.of(node.value);
    case 'IntegerLiteral':
      return node.value;
    case 'FloatLiteral':
      return new Float(node.value);
    case 'ArrayLiteral':
      return node.value.map(resultOf);
    case 'TupleLiteral':
      return tuple(node.value.map(resultOf));
    case 'ObjectLiteral':
      return new Dict(Array.from(node.value, (pair) => pair.map(resultOf)));
    case 'MemberExpression': {
      const [object, key] = [resultOf(node.object), node.property];
      if (key.type === 'SliceExpression') return getSlice(object, [key.start, key.stop, key.step].map(resultOf));
      return key.type === 'Identifier' && !node.computed
        ? getAttribute(object, key.value)
        : getItem(object, resultOf(key));
    }
    case 'CallExpression':
      return call(node.callee, node.args, scope);
    case 'FilterExpression':
      return filter(node.filter, resultOf(node.operand), scope);
    case 'SelectExpression':
      return isTrue(resultOf(node.test)) ? resultOf(node.lhs) : undefined;
    case 'Ternary':
      return resultOf(isTrue(resultOf(node.condition)) ? node.trueExpr : node.falseExpr);
    case 'UnaryExpression': {
      const [operator, value] = [node.operator.value, resultOf(node.argument)];
      return operator === 'not' ? !isTrue(value) : OPERATORS[operator](0, value);
    }
    case 'BinaryExpression': {
      const [operator, left] = [node.operator.value, resultOf(node.left)];
      if (operator === 'and' || operator === 'or')
        return isTrue(left) === (operator === 'or') ? left : resultOf(node.right);
      // The library parses `a < b < c` as `(a < b) < c`.
      if (node.left.type === 'BinaryExpression' && /^[<>]=? [<>]/.test(`${node.left.operator.value} ${operator}`))
        return left && OPERATORS[operator](resultOf(node.left.right), resultOf(node.right));
      return OPERATORS[operator](left, resultOf(node.right));
    }
  }
}

function assign(target: Expression, value: Value, scope: Scope): Scope {
  if (target.type === 'Identifier') scope.set(target.value, value);
  else if (target.type === 'TupleLiteral') {
    const items = iterate(value);
    if (items.length !== target.value.length) throw wrongType(`${target.value.length} items to unpack`, value);
    for (const [index, part] of target.value.entries()) assign(part, items[index], scope);
  } else if (target.type === 'MemberExpression' && target.property.type === 'Identifier') {
    const object = evaluate(target.object, scope);
    if (!(object instanceof Namespace)) throw wrongType('a namespace', object);
    object.attributes.set(target.property.value, value);
  } else throw new TypeError('it assigns to what is not a variable');
  return scope;
}

function macro(parameters: Parameter[], body: Statement[], outer: Scope): Callable {
  return (args, named) => {
    const [scope, unused] = [new Scope(outer), new Map(named)];
    for (const [index, parameter] of parameters.entries()) {
      const [{ value: name }, fallback] =
        parameter.type === 'Identifier' ? [parameter] : [parameter.key, parameter.value];
      if (index < args.length) scope.set(name, args[index]);
      else scope.set(name, unused.delete(name) ? named.get(name) : fallback && evaluate(fallback, scope));
    }
    if (unused.delete('caller')) scope.set('caller', named.get('caller'));
    scope.set('varargs', tuple(args.slice(parameters.length)));
    scope.set('kwargs', new Dict(Array.from(unused, ([name, value]) => [TracedText.of(name), value])));
    return render(body, scope);
  };
}

/** What ends a block early. */
type Jump = 'Break' | 'Continue' | undefined;

function runLoop({ loopvar, iterable, body, defaultBlock }: For, scope: Scope, output: TracedText[]): Jump {
  const [source, test] = iterable.type === 'SelectExpression' ? [iterable.lhs, iterable.test] : [iterable];
  const scopeWith = (item: Value) => assign(loopvar, item, new Scope(scope));
  const items = iterate(evaluate(source, scope)).filter((item) => !test || isTrue(evaluate(test, scopeWith(item))));
  for (const [index, item] of items.entries()) {
    spend();
    if (run(body, scopeWith(item).set('loop', new Loop(items, index)), output) === 'Break') break;
  }
  return items.length === 0 ? run(defaultBlock, new Scope(scope), output) : undefined;
}

function runStatement(node: Statement, scope: Scope, output: TracedText[]): Jump {
  switch (node.type) {
    case 'Break':
    case 'Continue':
      return node.type;
    case 'If':
      return run(isTrue(evaluate(node.test, scope)) ? node.body : node.alternate, scope, output);
    case 'For':
      return runLoop(node, scope, output);
    case 'Comment':
      break;
    case 'Set':
      assign(node.assignee, node.value ? evaluate(node.value, scope) : render(node.body, new Scope(scope)), scope);
      break;
    case 'Macro':
      scope.set(node.name.value, macro(node.args, node.body, scope));
      break;
    case 'CallStatement':
      output.push(str(call(node.call.callee, node.call.args, scope, macro(node.callerArgs ?? [], node.body, scope))));
      break;
    case 'FilterStatement':
      output.push(str(filter(node.filter, render(node.body, new Scope(scope)), scope)));
      break;
    default:
      output.push(str(evaluate(node, scope)));
  }
  return undefined;
}

function run(body: Statement[], scope: Scope, output: TracedText[]): Jump {
  for (const node of body) {
    spend();
    const jump = runStatement(node, scope, output);
    if (jump) return jump;
  }
  return undefined;
}

export function render(body: Statement[], scope: Scope): TracedText {
  const output: TracedText[] = [];
  run(body, scope, output);
  return TracedText.join(output);
}
