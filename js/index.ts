/// <reference lib="esnext.disposable" preserve="true" />

export type { BufferPlace } from './buffer.js';
export type { Argument, Compiled, CompileOptions } from './compile.js';
export type { TensorData, TensorOptions } from './data.js';
export type { DType, Shape, TensorValues, ValuesOf } from './dtype.js';
export { type ErrorCode, WeftError } from './errors.js';
export { openWeights, type Weights } from './files/open-weights.js';
export { type SaveOptions, saveWeights } from './files/save-weights.js';
export type { DownloadOptions, HubSource, MetadataValue, ModelSource, Progress } from './files/types.js';
export type { ImageSource } from './image.js';
export type { BindingSummary, DispatchSummary, DispatchTime, PlanSummary, RuntimeInfo, Stats } from './inspect.js';
export type { KernelDefinition } from './kernel.js';
export type { BackendOptions, RuntimeOptions } from './open.js';
export type * from './ops/types.js';
export type { NestedValues } from './print.js';
export { createRuntime, Runtime } from './runtime.js';
export type { Unique } from './selection.js';
export type { OperandType } from './supports.js';
export { Tensor, type TensorBuffer } from './tensor.js';
