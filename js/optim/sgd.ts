import { boolean, checkOptions, invalid, refuseSurplus } from '../check.js';
import { type Optimizer, optimizer, rate } from './optimizer.js';

/** Options of `sgd`, with PyTorch's defaults. */
export interface SgdOptions {
  /** The learning rate. Defaults to 0.001. */
  lr?: number;
  /** The share of the last step's direction that is kept. Defaults to 0. */
  momentum?: number;
  /** Adds this much of each parameter to its gradient. Defaults to 0. */
  weightDecay?: number;
  /** Whether the momentum looks one step ahead. */
  nesterov?: boolean;
}

/** Stochastic gradient descent on a tensor, or any nesting of them. */
export function sgd<Params>(params: Params, options?: SgdOptions): Optimizer<Params>;
export function sgd<Params>(params: Params, options?: SgdOptions, ...surplus: unknown[]): Optimizer<Params> {
  refuseSurplus('sgd', surplus);
  const checks = { lr: rate, momentum: rate, weightDecay: rate, nesterov: boolean };
  const { lr = 1e-3, momentum = 0, weightDecay = 0, nesterov } = checkOptions('sgd', options, checks);
  if (nesterov && momentum === 0) throw invalid('sgd: nesterov needs a momentum');
  return optimizer(params, {
    name: 'sgd',
    lr,
    slots: momentum > 0 ? ['momentum_buffer'] : [],
    begin:
      (lr) =>
      (param, grad, [buffer]) => {
        const slope = weightDecay > 0 ? grad.add(param.mul(weightDecay)) : grad;
        if (!buffer) return [param.sub(slope.mul(lr))];
        const velocity = buffer.mul(momentum).add(slope);
        return [param.sub((nesterov ? slope.add(velocity.mul(momentum)) : velocity).mul(lr)), velocity];
      },
  });
}
