// The ONNX view: lists a model's inputs, runs it on made-up values, and shows its kernels and time.
import type { DispatchTime, Runtime, Tensor } from 'weftml';
import { loadOnnx, type OnnxModel, type OnnxValueInfo } from 'weftml/onnx';
import { byId, element, listFacts, onSubmit, scoreRow } from './dom.js';
import { onFiles } from './files.js';
import { count, formatTime } from './format.js';
import { Task } from './task.js';

const MAX_KERNELS = 200;
const form = byId<HTMLFormElement>('onnx-form');

/** A free axis starts at 1. */
function inputRow({ name, dtype, shape = [] }: OnnxValueInfo): HTMLElement {
  const field = (name: string, settings: Record<string, string>) =>
    element('label', 'hint', `${name} `, Object.assign(element('input'), { name }, settings));
  const sizes = shape.map((size) => (typeof size === 'number' ? size : 1));
  return element(
    'fieldset',
    'bar',
    element('legend', '', `${name}: ${dtype} [${shape.map((size) => (size === '' ? '?' : size)).join(', ')}]`),
    field('shape', { value: sizes.join(', '), pattern: '[\\d, ]*' }),
    field('value', { type: 'number', step: 'any', placeholder: dtype.includes('f') ? 'random' : '1' }),
  );
}

function feedsOf(rt: Runtime, { inputs }: OnnxModel): Record<string, Tensor> {
  const given = new FormData(form);
  const feeds = inputs.map(({ name, dtype }, nth) => {
    const [sizes, value] = ['shape', 'value'].map((field) => String(given.getAll(field)[nth]));
    const shape = sizes.match(/\d+/g)?.map(Number) ?? [];
    return [
      name,
      !value && dtype.includes('f') ? rt.rand(shape).cast(dtype) : rt.full(shape, Number(value || 1), dtype),
    ];
  });
  return Object.fromEntries(feeds);
}

function showKernels(times: DispatchTime[]): void {
  const longest = times.reduce((most, { milliseconds }) => Math.max(most, milliseconds), 0) || 1;
  const rows = times
    .slice(0, MAX_KERNELS)
    .map((it) => scoreRow(it.label, formatTime(it.milliseconds), it.milliseconds / longest));
  const rest = times.length > MAX_KERNELS ? [element('p', 'hint', `And ${times.length - MAX_KERNELS} more.`)] : [];
  byId('onnx-plan').replaceChildren(...rows, ...rest);
}

async function measure(rt: Runtime, model: OnnxModel, signal: AbortSignal): Promise<void> {
  const feeds = rt.scope(() => feedsOf(rt, model));
  const run = async () => {
    const begun = performance.now();
    const outputs = Object.entries(await model(feeds, { signal }));
    await Promise.all(outputs.map(([, output]) => output.read().finally(() => output.dispose())));
    signal.throwIfAborted();
    listFacts(
      'onnx-outputs',
      outputs.map(([name, { dtype, shape }]) => [name, `${dtype} [${shape.join(', ')}]`]),
    );
    return formatTime(performance.now() - begun);
  };
  try {
    const [first, before, second] = [await run(), rt.stats().dispatches, await run()];
    const kernels = count(rt.stats().dispatches - before, 'kernel');
    if (rt.info.backend === 'cpu' || rt.info.features.includes('timestamp-query')) showKernels(await rt.profile(run));
    else byId('onnx-plan').textContent = 'This GPU cannot time single kernels.';
    byId('onnx-time').textContent = `${kernels}: ${first} at first, then ${second}`;
  } finally {
    for (const feed of Object.values(feeds)) feed.dispose();
  }
}

export function start(rt: Runtime): void {
  let model: OnnxModel | undefined;
  const task = new Task('onnx', (isBusy) => byId('onnx-run').toggleAttribute('disabled', isBusy || !model));
  const clearResults = () => {
    for (const id of ['onnx-outputs', 'onnx-plan', 'onnx-time']) byId(id).replaceChildren();
  };
  onFiles('onnx-drop', (files) =>
    task.run(async (signal) => {
      const loaded = await loadOnnx(rt, files, { signal });
      model?.dispose();
      model = loaded;
      clearResults();
      byId('onnx-name').textContent = files.map(({ name }) => name).join(', ');
      byId('onnx-inputs').replaceChildren(...model.inputs.map(inputRow));
    }),
  );
  onSubmit('onnx-form', () => {
    clearResults();
    task.run(async (signal) => model && measure(rt, model, signal));
  });
}
