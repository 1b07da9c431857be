export type { Argument, Compiled } from './compile.js';
export type { TensorData, TensorOptions } from './data.js';
export type { DType, Shape, TensorValues } from './dtype.js';
export { type ErrorCode, WeftError } from './errors.js';
export type { ImageSource } from './image.js';
export type { BindingSummary, DispatchSummary, DispatchTime, PlanSummary, RuntimeInfo, Stats } from './inspect.js';
export type { AttentionOptions, RopeOptions } from './ops/attention.js';
export { createRuntime, Runtime, type RuntimeOptions } from './runtime.js';
export { Tensor, type TensorBuffer } from './tensor.js';
