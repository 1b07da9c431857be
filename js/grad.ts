// Gradients of JavaScript functions. The rules are in `src/autodiff`.
import { boolean, checkOptions, invalid, mismatch, refuseSurplus } from './check.js';
import { type Context, contextOf } from './context.js';
import type { Floats } from './dtype.js';
import { handleOf, isTensor } from './handle.js';
import type { Runtime } from './runtime.js';
import { assertSynchronous, callingBack, rejectPromise, runInScope } from './scope.js';
import type { Tensor } from './tensor.js';
import { flatten, unflatten } from './tree.js';

export interface GradientMethods {
  /**
   * A function that gives the gradient of `fn`, a scalar, for its first argument: a tensor or any nesting of them. The
   * gradient has that nesting. Tensors that `fn` makes and does not return are disposed.
   */
  grad<Params, Rest extends unknown[]>(
    fn: (params: Params, ...rest: Rest) => Tensor,
  ): (params: Params, ...rest: Rest) => Params;
  /** `grad`, with the value of `fn` too. With `hasAux`, `fn` gives `[value, aux]`, and `aux` is passed on. */
  valueAndGrad<Params, Rest extends unknown[]>(
    fn: (params: Params, ...rest: Rest) => Tensor,
  ): (params: Params, ...rest: Rest) => { value: Tensor<Floats>; grad: Params };
  valueAndGrad<Params, Rest extends unknown[], Aux>(
    fn: (params: Params, ...rest: Rest) => readonly [Tensor, Aux],
    options: { hasAux: true },
  ): (params: Params, ...rest: Rest) => { value: Tensor<Floats>; grad: Params; aux: Aux };
}

type Loss = (params: unknown, ...rest: unknown[]) => unknown;

function differentiate(call: string, context: Context, fn: Loss, hasAux: boolean, [params, ...rest]: unknown[]) {
  context.assertLive(call);
  const leaves: Tensor[] = [];
  const structure = flatten(params, leaves, false, `${call}: the first argument`);
  if (leaves.length === 0)
    throw mismatch(`${call}: the first argument`, 'a tensor, or arrays and plain objects with some', params);
  const ids = Uint32Array.from(leaves, (leaf) => handleOf(leaf, call, 'the first argument', context).id);
  let aux: unknown;
  const loss = (tracked: Tensor[]): Tensor[] => {
    let value = rejectPromise(fn(unflatten(structure, tracked), ...rest), call);
    if (hasAux && !Array.isArray(value)) throw invalid(`${call}: with hasAux, fn must give [value, aux]`);
    if (hasAux) [value, aux] = value as unknown[];
    if (!isTensor(value)) throw mismatch(`${call}: the result of fn`, 'a scalar tensor', value);
    return [value];
  };
  return runInScope(context, () => {
    const [value, ...gradients] = callingBack(call, context, loss, (body) => context.session.valueAndGrad(ids, body));
    return { value, grad: unflatten(structure, gradients), ...(hasAux && { aux }) };
  });
}

/** @internal */
export const gradientMethods = {
  grad(this: Runtime, fn: Loss, ...surplus: unknown[]) {
    refuseSurplus('grad', surplus);
    assertSynchronous(fn, 'grad');
    const context = contextOf(this, 'grad');
    return (...args: unknown[]) => runInScope(context, () => differentiate('grad', context, fn, false, args).grad);
  },
  valueAndGrad(this: Runtime, fn: Loss, options: unknown, ...surplus: unknown[]) {
    refuseSurplus('valueAndGrad', surplus);
    assertSynchronous(fn, 'valueAndGrad');
    const context = contextOf(this, 'valueAndGrad');
    const { hasAux = false } = checkOptions('valueAndGrad', options, { hasAux: boolean });
    return (...args: unknown[]) => differentiate('valueAndGrad', context, fn, hasAux, args);
  },
};
