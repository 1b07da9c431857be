// What optimisers share: their state, and one compiled step over all parameters.
import { checkOptions, invalid, isPlainObject, mismatch, number, refuseSurplus } from '../check.js';
import { disposeSymbol } from '../context.js';
import { handleOf, isTensor } from '../handle.js';
import type { Tensor } from '../tensor.js';
import { leavesOf, matching } from './leaves.js';

/** `step`, the count of steps so far, and for each parameter some tensors, such as `layers.0.weight.exp_avg`. */
export type OptimizerState = Readonly<Record<string, Tensor>>;

export interface Optimizer<Params> extends Disposable {
  /**
   * Updates the parameters in place from their gradients, which have the same nesting. `lr` replaces the learning rate
   * for this step. Inside `compile`, pass it in as a number argument.
   */
  step(grad: Params, options?: { lr?: number | Tensor }): void;
  /** Live tensors, which `saveWeights` takes as they are. Assigning to it is `loadState`. */
  get state(): OptimizerState;
  set state(saved: OptimizerState | Map<string, Tensor>);
  /** Copies in a saved state, such as the `tensors` of `openWeights`. */
  loadState(saved: OptimizerState | Map<string, Tensor>): void;
  /** Frees the state, but not the parameters. */
  dispose(): void;
}

/** One way to update a parameter. */
export interface Rule {
  name: string;
  lr: number;
  /** The names of the tensors that it keeps for each parameter. They start as zeros. */
  slots: string[];
  /** For the step that is `count` from 1: a function from a parameter, its gradient and its slots to their next values. */
  begin(
    lr: Tensor,
    count: Tensor,
  ): (param: Tensor, grad: Tensor, slots: Tensor[]) => [param: Tensor, ...slots: Tensor[]];
}

export const rate = number(0);

function rateOrScalar(value: unknown, what: string): number | Tensor {
  if (isTensor(value) && value.size !== 1) throw mismatch(what, 'a number or a scalar', value);
  return isTensor(value) ? value : rate(value, what);
}

export function optimizer<Params>(given: Params, rule: Rule): Optimizer<Params> {
  const { context, tensors: params } = leavesOf(rule.name, 'params', given);
  context.assertNotTracing(rule.name);
  if (new Set(params.values()).size < params.size) throw invalid(`${rule.name}: params holds one tensor twice`);
  const rt = context.runtime;
  const count = rt.zeros([], 'i32');
  const slots = Array.from(params.values(), ({ shape }) => rule.slots.map(() => rt.zeros(shape)));
  const state = new Map<string, Tensor>([['step', count]]);
  for (const [index, name] of [...params.keys()].entries()) {
    for (const [nth, slot] of rule.slots.entries()) state.set(name ? `${name}.${slot}` : slot, slots[index][nth]);
  }

  const advance = rt.compile((grads: Tensor[], lr: Tensor) => {
    const update = rule.begin(lr.reshape([]), count.copyFrom(count.add(1)));
    for (const [index, param] of [...params.values()].entries()) {
      const next = update(param.cast('f32'), grads[index].cast('f32'), slots[index]);
      for (const [nth, target] of [param, ...slots[index]].entries()) target.copyFrom(next[nth]);
    }
  });
  const loadState = (saved: unknown, ...surplus: unknown[]): void => {
    refuseSurplus('loadState', surplus);
    if (!(saved instanceof Map) && !isPlainObject(saved))
      throw mismatch('loadState: the state', 'a Map or an object of tensors', saved);
    const sources = matching(
      'loadState: the state',
      state,
      saved instanceof Map ? saved : new Map(Object.entries(saved)),
    );
    for (const source of sources) handleOf(source, 'loadState', 'the state', context);
    for (const [index, target] of [...state.values()].entries()) target.copyFrom(sources[index]);
  };
  const dispose = (): void => {
    advance.dispose();
    for (const tensor of state.values()) tensor.dispose();
  };
  return {
    step(grad: unknown, options?: unknown, ...surplus: unknown[]): void {
      refuseSurplus('step', surplus);
      const { lr = rule.lr } = checkOptions('step', options, { lr: rateOrScalar });
      for (const [name, param] of params) handleOf(param, 'step', `params ${name}`);
      advance(matching('step: grad', params, leavesOf('step', 'grad', grad).tensors), lr);
    },
    get state(): OptimizerState {
      return Object.freeze(Object.fromEntries(state));
    },
    set state(saved: unknown) {
      loadState(saved);
    },
    loadState,
    dispose,
    [disposeSymbol]: dispose,
  };
}
