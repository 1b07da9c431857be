/// <reference lib="esnext.disposable" preserve="true" />
import { registerBackend } from 'onnxruntime-common';
import { backend, PROVIDERS } from './backend.js';

export type { Env, OnnxValue, TypedTensor } from 'onnxruntime-common';
export { env, InferenceSession, Tensor } from 'onnxruntime-common';
export type { ExternalData, OnnxSource } from './files.js';
export { loadOnnx, type OnnxModel, type OnnxOptions, type OnnxValueInfo } from './load-onnx.js';

for (const name of PROVIDERS) registerBackend(name, backend, 0);
