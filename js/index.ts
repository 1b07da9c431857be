/// <reference lib="esnext.disposable" preserve="true" />
export type { Argument, Compiled } from './compile.js';
export type { TensorData, TensorOptions } from './data.js';
export type { DType, Shape, TensorValues } from './dtype.js';
export { type ErrorCode, WeftError } from './errors.js';
export { openWeights, type Weights } from './files/open-weights.js';
export type { DownloadOptions, HubSource, MetadataValue, ModelSource, Progress } from './files/types.js';
export type { ImageSource } from './image.js';
export type { BindingSummary, DispatchSummary, DispatchTime, PlanSummary, RuntimeInfo, Stats } from './inspect.js';
export type { GeluOptions } from './ops/activation.js';
export type { PadOptions, SliceScatterOptions } from './ops/arrange.js';
export type { AttentionOptions, RopeOptions } from './ops/attention.js';
export type {
  AvgPoolOptions,
  ConvOptions,
  ConvTransposeOptions,
  InterpolateOptions,
  Sizes,
  SlidingOptions,
  WindowOptions,
} from './ops/conv.js';
export type { Scanned } from './ops/recurrent.js';
export type { Axes, ReduceOptions } from './ops/reduce.js';
export type { Sorted } from './ops/sort.js';
export { createRuntime, Runtime, type RuntimeOptions } from './runtime.js';
export type { OperandType } from './supports.js';
export { Tensor, type TensorBuffer } from './tensor.js';
