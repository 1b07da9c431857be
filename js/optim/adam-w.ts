import { check, checkOptions, refuseSurplus } from '../check.js';
import { type Optimizer, optimizer, rate } from './optimizer.js';

/** Options of `adamW`, with PyTorch's defaults. */
export interface AdamWOptions {
  /** The learning rate. Defaults to 0.001. */
  lr?: number;
  /** How much of the running mean, and of the running mean square, each step keeps. Defaults to `[0.9, 0.999]`. */
  betas?: readonly [number, number];
  /** Added to the root mean square. Defaults to 1e-8. */
  eps?: number;
  /** Each step shrinks the parameters by this times the learning rate. Defaults to 0.01; 0 gives plain Adam. */
  weightDecay?: number;
}

const isShare = (value: unknown) => typeof value === 'number' && value >= 0 && value < 1;
const betas = check<[number, number]>(
  'two numbers from 0 up to 1',
  (value) => Array.isArray(value) && value.length === 2 && [...value].every(isShare),
);

/** Adam with decoupled weight decay, on a tensor or any nesting of them. */
export function adamW<Params>(params: Params, options?: AdamWOptions): Optimizer<Params>;
export function adamW<Params>(params: Params, options?: AdamWOptions, ...surplus: unknown[]): Optimizer<Params> {
  refuseSurplus('adamW', surplus);
  const checked = checkOptions('adamW', options, { lr: rate, betas, eps: rate, weightDecay: rate });
  const { lr = 1e-3, betas: [beta1, beta2] = [0.9, 0.999], eps = 1e-8, weightDecay = 0.01 } = checked;
  return optimizer(params, {
    name: 'adamW',
    lr,
    slots: ['exp_avg', 'exp_avg_sq'],
    begin(lr, count) {
      // `1 - beta ** count`, which taken directly would lose its digits in the first steps.
      const [bias1, bias2] = [beta1, beta2].map((beta) => count.cast('f32').mul(Math.log(beta)).expm1().neg());
      const [kept, stepSize, rootBias2] = [lr.mul(-weightDecay).add(1), lr.div(bias1), bias2.sqrt()];
      return (param, grad, [oldMean, oldSquares]) => {
        const mean = oldMean.mul(beta1).add(grad.mul(1 - beta1));
        const squares = oldSquares.mul(beta2).add(grad.square().mul(1 - beta2));
        return [param.mul(kept).sub(mean.mul(stepSize).div(squares.sqrt().div(rootBias2).add(eps))), mean, squares];
      };
    },
  });
}
