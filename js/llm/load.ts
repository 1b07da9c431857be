import { boolean, checkOptions, integer, invalid, oneOf, refuseSurplus, signal } from '../check.js';
import { contextOf } from '../context.js';
import { WeftError } from '../errors.js';
import { isBadFile, unsupported } from '../files/file.js';
import { openFolder } from '../files/folder.js';
import { DOWNLOAD_OPTIONS } from '../files/open-weights.js';
import { headers, locate } from '../files/source.js';
import { abortable, follow } from '../files/tasks.js';
import type { ModelSource } from '../files/types.js';
import { BACKEND_OPTIONS, checkBackend } from '../open.js';
import type { Runtime } from '../runtime.js';
import { describeModel } from './describe.js';
import { type Engine, LocalEngine } from './engine.js';
import { Loaded } from './loaded.js';
import { Model } from './model.js';
import { prepareFromGguf } from './text/from-gguf.js';
import { prepareFromJson } from './text/from-json.js';
import type { TextSource } from './text/source.js';
import type { TextTools } from './text/tokenizer.js';
import { Turns } from './turns.js';
import type { InspectOptions, LoadOptions, ModelInfo } from './types.js';
import { workerEngine } from './worker-engine.js';

/** @internal */
export const FETCH_OPTIONS = { cache: boolean, headers, signal };
/** More rows would make each step slower by as much as they add. */
const MAX_PARALLEL = 64;
const MEMORY_OPTIONS = {
  contextLength: integer(1),
  quantize: oneOf('f16', 'q8_0', 'q5_1', 'q5_0', 'q4_1', 'q4_0', 'iq4_nl'),
  kvType: oneOf('f16', 'q8_0'),
  parallel: integer(1, MAX_PARALLEL),
};

function liveRuntime(value: unknown, what: string): Runtime {
  contextOf(value, what);
  return value as Runtime;
}

/** @internal */
export async function prepareText(source: TextSource): Promise<() => Promise<TextTools>> {
  return source.format === 'gguf' ? prepareFromGguf(source) : prepareFromJson(source);
}

/** A controller whose abort closes the engine. It holds no reference to the model, which may then be collected. */
function lifeOf(engine: Engine, runtime: Runtime | undefined): AbortController {
  const life = new AbortController();
  const lost = () => life.abort(new WeftError('disposed', "the model's runtime was disposed"));
  const stopListening = runtime && contextOf(runtime, 'loadModel: runtime').onDispose(lost);
  life.signal.addEventListener('abort', () => {
    stopListening?.();
    void engine.close();
  });
  return life;
}

/** Loads a GGUF file or a Hugging Face checkpoint onto the GPU, or the back end that the options name. */
export function loadModel(source: ModelSource, options?: LoadOptions): Promise<Model>;
export async function loadModel(source: ModelSource, options?: LoadOptions, ...surplus: unknown[]): Promise<Model> {
  refuseSurplus('loadModel', surplus);
  return load('loadModel', source, options, (loaded) => new Model(loaded));
}

/** `wrap` makes what the user gets. @internal */
export async function load<T>(
  call: 'loadModel' | 'loadTranscriber',
  source: unknown,
  options: unknown,
  wrap: (loaded: Loaded) => T,
): Promise<T> {
  const location = locate(source, call);
  const checks = { ...MEMORY_OPTIONS, ...DOWNLOAD_OPTIONS, ...BACKEND_OPTIONS, runtime: liveRuntime, worker: boolean };
  const {
    runtime,
    worker,
    backend,
    threads,
    cache = true,
    headers = {},
    onProgress,
    signal,
    ...memory
  } = checkOptions(call, options, checks);
  if (worker && runtime)
    throw invalid(`${call}: a runtime cannot be used from a worker; pass runtime or worker, not both`);
  if (runtime && (backend ?? threads) !== undefined)
    throw invalid(`${call}: a runtime has its back end already; pass backend and threads to createRuntime`);
  checkBackend(call, { backend, threads });
  signal?.throwIfAborted();

  const engine = worker ? workerEngine(onProgress) : new LocalEngine(runtime, onProgress);
  const life = lifeOf(engine, runtime);
  const loading = follow(signal, life.signal);
  try {
    const opening = engine.open(location, { cache: cache ? 'write' : 'off', headers }, memory, { backend, threads });
    const { info, text, abilities } = await abortable(opening, loading.signal);
    const right = info.architecture === 'whisper' ? 'loadTranscriber' : 'loadModel';
    if (call !== right) throw unsupported(`${call}: this model is ${info.architecture}; use ${right}`);
    // A tokenizer that is not supported is refused here. One that is gets built while the weights arrive.
    const buildText = await abortable(prepareText(text), loading.signal);
    const [, tools] = await abortable(Promise.all([engine.load(), buildText()]), loading.signal);
    return wrap(new Loaded(info, abilities, engine, tools, life, new Turns(memory.parallel ?? 1)));
  } catch (error) {
    await engine.close({ badFile: isBadFile(error) });
    life.abort();
    throw error;
  } finally {
    loading.release();
  }
}

/** Tells what a model is and what it would take, from its headers and its tokenizer. It needs no GPU, and caches nothing. */
export function inspectModel(source: ModelSource, options?: InspectOptions): Promise<ModelInfo>;
export async function inspectModel(
  source: ModelSource,
  options?: InspectOptions,
  ...surplus: unknown[]
): Promise<ModelInfo> {
  refuseSurplus('inspectModel', surplus);
  const location = locate(source, 'inspectModel');
  const checks = { ...MEMORY_OPTIONS, ...FETCH_OPTIONS };
  const { cache = true, headers = {}, signal, ...memory } = checkOptions('inspectModel', options, checks);
  const reading = follow(signal);
  try {
    reading.signal.throwIfAborted();
    const folder = await openFolder(location, { cache: cache ? 'read' : 'off', headers }, reading.signal);
    const { info, loader, readText } = await describeModel(folder, memory);
    loader.free();
    // Whatever `loadModel` would refuse in the tokenizer is refused here too.
    const buildText = await prepareText(await readText());
    await abortable(buildText(), reading.signal);
    return info;
  } finally {
    reading.abort();
    reading.release();
  }
}
