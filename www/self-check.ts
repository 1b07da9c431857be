// Known answers and a few speeds, sized to finish in seconds on any GPU.
import type { Runtime, Tensor } from 'weftml';
import { formatMeasure } from './format.js';
import { random } from './random.js';
import { timePerCall } from './timing.js';

const ramp = (length: number) => Array.from({ length }, (_, index) => index);

/** Each gives a tensor and the values that it must have. */
const CHECKS: Record<string, (rt: Runtime) => [Tensor, number[]]> = {
  'Activations at extremes': (rt) => [rt.tensor([-1e20, -89, 0, 1, 1000]).tanh(), [-1, -1, 0, Math.tanh(1), 1]],
  'Masked softmax': (rt) => [
    rt
      .tensor([
        [0, -Infinity, 0],
        [-Infinity, -Infinity, -Infinity],
      ])
      .softmax(),
    [0.5, 0, 0.5, 0, 0, 0],
  ],
  'Long f16 sums': (rt) => [rt.full([9, 4096], 8, 'f16').linear(rt.full([2, 4096], 8, 'f16')), Array(18).fill(262144)],
  'Quantised weights': (rt) => [
    rt.ones([1, 32]).linear(rt.tensor([ramp(32).map((i) => (i % 16) - 8)], { dtype: 'q4_0' })),
    [-16],
  ],
  'Causal attention': (rt) => {
    const [same, values] = [rt.ones([1, 1, 8, 32]), rt.tensor(ramp(8), { shape: [1, 1, 8, 1] }).expand([1, 1, 8, 32])];
    return [same.attention(same, values, { causal: true }).slice(3, 0, 1), ramp(8).map((token) => token / 2)];
  },
  'Wide sort': (rt) => [rt.tensor(ramp(3000).reverse()).argsort(), ramp(3000).reverse()],
};

/** Each gives, for a size, a graph and the billions of operations or bytes in it. */
const SPEEDS: [name: string, unit: string, make: (rt: Runtime, n: number) => [() => Tensor, number]][] = [
  [
    'f32 matmul',
    'GFLOP/s',
    (rt, n) => {
      const a = random(rt, n, n);
      return [() => a.matmul(a), (2 * n ** 3) / 1e9];
    },
  ],
  [
    'Memory bandwidth',
    'GB/s',
    (rt, n) => {
      const x = random(rt, n, 4 * n);
      return [() => x.add(1), (8 * x.size) / 1e9];
    },
  ],
];
const SIZES = [128, 512, 2048];
/** Past this time for a call, the next size, which is up to 64 times the work, is not tried. */
const SLOW_MS = 6;

async function check(rt: Runtime, make: (rt: Runtime) => [Tensor, number[]]): Promise<string> {
  const [result, expected] = rt.scope(() => make(rt));
  const found = await result.read<Float32Array | Int32Array>().finally(() => result.dispose());
  const wrong = expected.findIndex((value, index) => !(Math.abs(found[index] - value) <= 1e-4 * (1 + Math.abs(value))));
  return wrong < 0 ? 'passed' : `FAILED: value ${wrong} is ${found[wrong]}, not ${expected[wrong]}`;
}

async function time(rt: Runtime, graph: () => Tensor): Promise<number> {
  const compiled = rt.compile(graph);
  const run = async (calls: number) => {
    const start = performance.now();
    for (let call = 1; call < calls; call++) compiled().dispose();
    const last = calls > 0 ? compiled() : rt.zeros([1]);
    await last.ready().finally(() => last.dispose());
    return performance.now() - start;
  };
  return timePerCall(run).finally(() => compiled.dispose());
}

async function speed(rt: Runtime, unit: string, make: (typeof SPEEDS)[number][2]): Promise<string> {
  let best = 0;
  for (const size of SIZES) {
    const [graph, work] = make(rt, size);
    const milliseconds = await time(rt, graph);
    best = Math.max(best, (1000 * work) / milliseconds);
    if (milliseconds > SLOW_MS) break;
  }
  return `${formatMeasure(best)} ${unit}`;
}

export async function* selfCheck(rt: Runtime): AsyncGenerator<[name: string, outcome: string]> {
  const failed = (error: unknown) => `FAILED: ${error}`;
  for (const [name, make] of Object.entries(CHECKS)) yield [name, await check(rt, make).catch(failed)];
  for (const [name, unit, make] of SPEEDS) yield [name, await speed(rt, unit, make).catch(failed)];
}
