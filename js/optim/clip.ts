import { number, refuseSurplus } from '../check.js';
import type { Floats } from '../dtype.js';
import { isTensor } from '../handle.js';
import type { Tensor } from '../tensor.js';
import { leavesOf } from './leaves.js';

/** As in PyTorch, it keeps a norm of zero from being divided by. */
const EPSILON = 1e-6;

/** Scales gradients in place, so that their joint Euclidean norm is at most `max`. Gives the norm that they had. */
export function clipGradNorm(grad: unknown, max: number | Tensor): Tensor<Floats>;
export function clipGradNorm(grad: unknown, max: number | Tensor, ...surplus: unknown[]): Tensor<Floats> {
  refuseSurplus('clipGradNorm', surplus);
  if (!isTensor(max)) number(0, Infinity)(max, 'clipGradNorm: max');
  const { context, tensors } = leavesOf('clipGradNorm', 'grad', grad);
  const [rt, all] = [context.runtime, [...new Set(tensors.values())]];
  return rt.scope(() => {
    const norm = rt
      .stack(all.map((tensor) => tensor.cast('f32').square().sum()))
      .sum()
      .sqrt();
    const scale = norm.add(EPSILON).reciprocal().mul(max).minimum(1);
    for (const tensor of all) tensor.copyFrom(tensor.mul(scale));
    return norm;
  });
}
