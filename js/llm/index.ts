/// <reference lib="esnext.disposable" preserve="true" />
// `weftml/llm`: language models.
export { type ErrorCode, WeftError } from '../errors.js';
export {
  type CachedModel,
  cacheSize,
  clearCache,
  deleteCachedModel,
  listCachedModels,
} from '../files/cached-models.js';
export type { DownloadOptions, HubSource, ModelSource, Progress } from '../files/types.js';
export type { BackendOptions } from '../open.js';
export { inspectModel, loadModel } from './load.js';
export { loadTokenizer } from './load-tokenizer.js';
export type { Model } from './model.js';
export type { Tokenizer } from './tokenizer.js';
export type * from './types.js';
