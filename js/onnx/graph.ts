// An ONNX model on a runtime. Both `loadOnnx` and `InferenceSession` stand on it.
import { type Check, describe, integer, invalid, isPlainObject, mismatch } from '../check.js';
import { type Context, contextOf } from '../context.js';
import { WeftError } from '../errors.js';
import { isBadFile } from '../files/file.js';
import { breathe } from '../files/tasks.js';
import { stagingFor } from '../files/upload.js';
import { loadPart } from '../load.js';
import { Pipelines, type Shader } from '../pipelines.js';
import type { Runtime } from '../runtime.js';
import type { Tensor } from '../tensor.js';
import { type OnnxModel, OnnxProgram, type OnnxRun } from '../wasm/weft.js';
import type { OnnxFiles } from './files.js';

/** An input or output. `shape` is `null` if the file leaves the rank open. */
export type Port = [name: string, type: string, shape: (number | string)[] | null];

/** The slot of a tensor, or data in ONNX's own layout. */
export type Feed = number | [bytes: Uint8Array, shape: readonly number[]];

export const dimensionOverrides: Check<Map<string, number>> = (value, what) => {
  if (!isPlainObject(value)) throw mismatch(what, 'an object', value);
  return new Map(Object.entries(value).map(([name, size]) => [name, integer(0)(size, `${what}.${name}`)]));
};

/** Refuses a feed that the model does not declare. */
export function checkFeed(call: string, [name, type, shape]: Port, givenType: string, dims: readonly number[]): void {
  const what = `${call}: the input ${describe(name)}`;
  if (givenType !== type) throw invalid(`${what} must be ${type}, but is ${givenType}`);
  const fits = (size: number | string, axis: number) => typeof size === 'string' || size === dims[axis];
  if (shape === null || (shape.length === dims.length && shape.every(fits))) return;
  const wanted = shape.map((size) => (size === '' ? '?' : size));
  throw invalid(`${what} must have shape [${wanted.join(', ')}], but has [${dims.join(', ')}]`);
}

export class Graph {
  readonly #pipelines: Pipelines | undefined;
  readonly #forget: () => void;
  #model: OnnxModel | undefined;

  private constructor(
    readonly context: Context,
    model: OnnxModel,
    readonly inputs: Port[],
    readonly outputs: Port[],
  ) {
    this.#model = model;
    this.#pipelines = Pipelines.of(context.runtime);
    this.#forget = context.onDispose(() => this.dispose());
  }

  /** The files arrive while the runtime opens. */
  static async load(
    opening: Runtime | Promise<Runtime>,
    files: OnnxFiles,
    overrides: Map<string, number> | undefined,
    signal: AbortSignal,
  ): Promise<Graph> {
    let program: OnnxProgram | undefined;
    try {
      const part = loadPart(new URL('./onnx.wasm', import.meta.url), Promise.resolve(opening));
      const [runtime, bytes] = await Promise.all([opening, files.model(), part]);
      program = new OnnxProgram(bytes);
      const [inputs, outputs, paths] = program.describe() as [Port[], Port[], string[]];
      const external = await Promise.all(paths.map((path) => files.external(path)));
      const [context, checked] = [contextOf(runtime, 'the runtime of a load'), program];
      program = undefined;
      const total = external.reduce((sum, file) => sum + file.length, bytes.length);
      const model = await upload(context, checked, bytes, external, total, signal);
      const fixed = ([name, type, shape]: Port): Port => [
        name,
        type,
        shape?.map((size) => overrides?.get(size as string) ?? size) ?? null,
      ];
      return new Graph(context, model, inputs.map(fixed), outputs.map(fixed));
    } catch (error) {
      program?.free();
      await files.tidyUp(isBadFile(error));
      throw error;
    }
  }

  #live(call: string): OnnxModel {
    this.context.assertLive(call);
    if (this.#model) return this.#model;
    throw new WeftError('disposed', `${call}: the model was disposed`);
  }

  /** Each input with its value, which the caller must name exactly. */
  named<T>(call: string, values: Readonly<Record<string, T>>): [Port, T][] {
    this.#live(call);
    const names = this.inputs.map(([name]) => name);
    const stray = Object.keys(values).find((name) => !names.includes(name));
    if (stray !== undefined)
      throw invalid(`${call}: unknown input ${describe(stray)}; the inputs are ${names.join(', ')}`);
    const missing = names.filter((name) => !Object.hasOwn(values, name));
    if (missing.length > 0) throw invalid(`${call}: the inputs lack ${missing.join(', ')}`);
    return this.inputs.map((port) => [port, values[port[0]]]);
  }

  /** Takes the feeds at once. Gives every output, whose work has been submitted. */
  async run(call: string, feeds: Feed[], signal?: AbortSignal): Promise<Tensor[]> {
    const { context } = this;
    const goOn = () => {
      signal?.throwIfAborted();
      return this.#live(call);
    };
    let run: OnnxRun | undefined = goOn().start(context.session, feeds);
    try {
      for (; ; goOn()) {
        const shaders: Shader[] | undefined = run.prepare();
        if (!shaders) {
          await breathe();
          continue;
        }
        if (shaders.length > 0) await this.#pipelines?.compile(shaders);
        goOn();
        const slots = run.advance(context.session);
        if (slots) return Array.from(slots, (slot) => context.wrap(slot));
        const reading: Promise<OnnxRun> = run.readBack();
        run = undefined;
        run = await reading;
        await breathe();
      }
    } finally {
      run?.free();
    }
  }

  dispose(): void {
    this.#forget();
    this.#pipelines?.clear();
    this.#model?.free();
    this.#model = undefined;
  }
}

async function upload(
  context: Context,
  program: OnnxProgram,
  bytes: Uint8Array,
  external: Uint8Array[],
  total: number,
  signal: AbortSignal,
): Promise<OnnxModel> {
  const [loader, staging] = [program.load(context.session, bytes, external), stagingFor(context, total)];
  try {
    do {
      await staging.room();
      signal.throwIfAborted();
    } while (!loader.advance(staging));
    staging.flush();
  } catch (error) {
    loader.free();
    throw error;
  } finally {
    staging.destroy();
  }
  return loader.finish();
}
