// The parts of the tensor library that are written in JavaScript: printing, the forms of calls, and shapes that wait.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backendTest, pytorch, useBrowser } from './harness.mjs';

const browser = useBrowser();

backendTest('format prints as PyTorch does, and item and toList give plain values', async () => {
  const found = await browser.withRuntime(async ({ rt, failure }, cases) => {
    const number = (text) => Number(text.replace('inf', 'Infinity'));
    const printed = cases.map(([shape, values]) => rt.tensor(values.map(number), { shape }).format());
    const summaries = [[2400], [2, 8, 150]].map((shape) => rt.arange(2400, 'i64').reshape(shape).format());
    const others = [
      rt.eye(2, { dtype: 'bool' }).format(),
      rt.arange(2, 'i32').format(),
      rt.arange(4).reshape([2, 2]).t().toList(),
    ];
    const items = [
      rt.full([1, 1], 2.5),
      rt.ones([], 'bool'),
      rt.ones([], 'i64'),
      rt.tensor(2n ** 60n, { dtype: 'i64' }),
    ];
    return {
      printed: await Promise.all(printed),
      summaries: await Promise.all(summaries),
      others: await Promise.all([...others, rt.zeros([2, 0]).toList(), rt.tensor(3).toList()]),
      items: await Promise.all(items.map((tensor) => rt.scope(() => [tensor.clone().item()])[0])),
      refusal: await failure(() => rt.ones([2]).item()),
    };
  }, pytorch.printed);
  assert.deepEqual(
    found.printed,
    pytorch.printed.map(([, , text]) => text),
  );
  assert.deepEqual(found.summaries, pytorch.summaries);
  assert.deepEqual(found.others, [
    'tensor([[ True, False],\n        [False,  True]])',
    'tensor([0, 1], dtype=i32)',
    [
      [0, 2],
      [1, 3],
    ],
    [[], []],
    3,
  ]);
  assert.deepEqual(found.items, [2.5, true, 1, 2n ** 60n]);
  assert.match(found.refusal, /^invalid-argument: item: .*2 values/);
});

test('settings may be named, options may come early, and overloads take each form', async () => {
  const found = await browser.withRuntime(async ({ rt }) => {
    const x = rt.tensor([
      [3, 1, 2],
      [0, 5, 4],
    ]);
    const [a, b] = [rt.arange(2), rt.arange(3)];
    const same = [
      [x.sum(1, { keepdim: true }), x.sum({ axis: 1, keepdim: true })],
      [
        x.topK(1, 0, { largest: false }).values,
        x.topk(1, { axis: 0, largest: false }).values,
        x.min(0, { keepdim: true }),
      ],
      [x.layerNorm(undefined, undefined, { eps: 1 }), x.layerNorm({ eps: 1 })],
      [rt.einsum('i,j', a, b), rt.einsum('i,j', [a, b]), a.outer(b)],
      [rt.meshgrid(a, b, { indexing: 'xy' })[0], rt.meshgrid([b, a])[1]],
      [rt.where(x.gt(2), x, 0), rt.where(x.le(2), 0, x), rt.where(x.gt(2), 1, 0).mul(x)],
      [
        x.repeatInterleave(2, 1),
        x.repeatInterleave([2, 2, 2], { axis: 1 }),
        await x.repeatInterleave(rt.tensor(Int32Array.of(2)), 1),
      ],
      [x.median(), x.flatten().median({ axis: 0 }).values, rt.tensor(2)],
      [rt.cat(x.split([1, 2], 1), 1), rt.stack(x.unbind()), x],
    ];
    return Promise.all(same.map((group) => Promise.all(group.map((tensor) => tensor.toList()))));
  });
  for (const [first, ...rest] of found) for (const other of rest) assert.deepEqual(other, first);
});

backendTest('ops whose shapes depend on values see the values at their call', async () => {
  const found = await browser.withRuntime(async ({ rt }, { boxes, scores }) => {
    const x = rt.tensor(
      [
        [0, 7, 2],
        [7, 0, 7],
      ],
      { dtype: 'i32' },
    );
    const before = rt.stats().liveBytes;
    const pending = rt.scope(() => ({
      nonzero: x.nonzero(),
      none: x.mul(0).nonzero(),
      scalar: rt.tensor(1).nonzero(),
      selected: x.maskedSelect(rt.tensor([1, 0, 1], { dtype: 'bool' })),
      unique: x.unique(),
      empty: rt.zeros([0]).unique(),
      counts: x.flatten().bincount(),
      weighted: x.flatten().bincount(rt.arange(6)),
      repeated: x.select(0, 1).repeatInterleave(rt.tensor(Int32Array.of(1, 2, 0))),
      kept: rt.tensor(boxes).nms(rt.tensor(scores), { iouThreshold: 0.2 }),
      detailed: x.unique({ returnInverse: true, returnCounts: true }),
    }));
    x.copyFrom(0);
    const { detailed, ...plain } = pending;
    const { inverse, counts: each, values } = await detailed;
    const lists = {};
    for (const [name, promise] of Object.entries({ ...plain, inverse, each, values })) {
      lists[name] = await (await promise).toList();
      (await promise).dispose();
    }
    await x.ready();
    return { ...lists, leaked: rt.stats().liveBytes - before };
  }, pytorch.nms);
  assert.deepEqual(found, {
    nonzero: [
      [0, 1],
      [0, 2],
      [1, 0],
      [1, 2],
    ],
    none: [],
    scalar: [[]],
    selected: [0, 2, 7, 7],
    unique: [0, 2, 7],
    empty: [],
    counts: [2, 0, 1, 0, 0, 0, 0, 3],
    weighted: [4, 0, 2, 0, 0, 0, 0, 9],
    repeated: [7, 0, 0],
    kept: pytorch.nms.kept,
    inverse: [
      [0, 2, 1],
      [2, 0, 2],
    ],
    each: [2, 1, 3],
    values: [0, 2, 7],
    leaked: 0,
  });
});

test('a seed gives the same uniform bits on both back ends, and none gives others each time', async () => {
  const [gpu, cpu, unseeded] = await browser.withRuntime(async ({ rt, createRuntime, values }) => {
    const other = await createRuntime({ backend: 'cpu' });
    const first = await Promise.all([rt, other].map((each) => values(each.rand([4]))));
    const draw = (each) => {
      each.manualSeed(-5);
      return Promise.all(
        [each.rand([3, 333]), each.randint(-9, 1e6, [99]), each.randperm(50), each.ones([77]).dropout(0.3)].map(values),
      );
    };
    return [await draw(rt), await draw(other), first];
  });
  assert.deepEqual(gpu, cpu);
  assert.notDeepEqual(unseeded[0], unseeded[1]);
});
