export { type AdamWOptions, adamW } from './adam-w.js';
export { clipGradNorm } from './clip.js';
export type { Optimizer, OptimizerState } from './optimizer.js';
export { type SgdOptions, sgd } from './sgd.js';
