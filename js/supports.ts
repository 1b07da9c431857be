import { plainSettings } from './call.js';
import { arrayOf, integer, mismatch, string } from './check.js';
import type { Context } from './context.js';
import type { DType, Shape } from './dtype.js';

/** An operand that need not exist yet. A tensor will do too. */
export interface OperandType {
  shape: Shape;
  /** Defaults to `'f32'`. */
  dtype?: DType;
}

/** The operand's type and shape; an empty type for one that is left out. */
function describeOperand(operand: OperandType | undefined, index: number): [string, number[]] {
  const name = `supports: operands[${index}]`;
  if (operand === undefined) return ['', []];
  if (typeof operand !== 'object' || operand === null) throw mismatch(name, '{ shape, dtype }', operand);
  return [string(operand.dtype ?? 'f32', `${name}.dtype`), arrayOf(integer(0))(operand.shape, `${name}.shape`)];
}

/** @internal */
export function supports(
  context: Context,
  op: string,
  operands: readonly (OperandType | undefined)[] = [],
  settings?: object,
): boolean {
  if (!Array.isArray(operands)) throw mismatch('supports: operands', 'an array', operands);
  const described = Array.from(operands, describeOperand).flat();
  return context.session.supports(string(op, 'supports: op'), described, plainSettings('supports', settings));
}
