/// <reference lib="esnext.disposable" preserve="true" />
// `weftml/llm`: language models.
export { type ErrorCode, WeftError } from '../errors.js';
export { type CachedModel, cacheSize, clearCache, listCachedModels } from '../files/cache.js';
export {
  type DownloadOptions,
  deleteCachedModel,
  type HubSource,
  type ModelSource,
  type Progress,
} from '../files/source.js';
export { inspectModel, loadModel } from './load.js';
export type { Model } from './model.js';
export type * from './types.js';
