// Compiles shaders ahead of the plans that use them.
//
// A plan makes its pipelines one after another, on the thread that also takes uploads and submissions. Pipelines that are
// asked for asynchronously compile side by side on other threads, and while they live, the browser hands them out again
// at once.
import type { Runtime } from './runtime.js';

export type Shader = [
  label: string,
  code: string,
  layout: [binding: number, visibility: number, GPUBufferBindingType][],
];

export class Pipelines {
  readonly #byCode = new Map<string, Promise<unknown>>();

  private constructor(private readonly device: GPUDevice) {}

  /** There are none for the CPU, nor for a software adapter, which has no cores to spare for shaders that may never run. */
  static of(runtime: Runtime): Pipelines | undefined {
    if (runtime.info.backend === 'cpu' || runtime.device.adapterInfo?.isFallbackAdapter) return undefined;
    return new Pipelines(runtime.device);
  }

  /** It never fails: what is wrong here is reported by the real run. */
  async compile(shaders: Shader[]): Promise<void> {
    for (const shader of shaders) {
      if (!this.#byCode.has(shader[1])) this.#byCode.set(shader[1], this.#create(shader));
    }
    await Promise.allSettled(shaders.map(([, code]) => this.#byCode.get(code)));
  }

  clear(): void {
    this.#byCode.clear();
  }

  async #create([label, code, layout]: Shader): Promise<GPUComputePipeline> {
    const { device } = this;
    const entries = layout.map(([binding, visibility, type]) => ({ binding, visibility, buffer: { type } }));
    const bindGroupLayouts = [device.createBindGroupLayout({ label, entries })];
    return device.createComputePipelineAsync({
      label,
      layout: device.createPipelineLayout({ label, bindGroupLayouts }),
      compute: { module: device.createShaderModule({ label, code }), entryPoint: 'main' },
    });
  }
}
