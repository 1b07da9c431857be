// Long graphs and long loops. These check counts and bytes; `npm run bench -- graph` measures the times.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backendTest, longTest, useBrowser } from './harness.mjs';

const browser = useBrowser();

longTest('a chain of 100,000 lazy ops is built, run and dropped', async () => {
  const { value, liveBytes, pipelines } = await browser.withRuntime(async ({ rt, values }) => {
    const chain = () =>
      rt.scope(() => {
        let x = rt.tensor([0]);
        for (let step = 0; step < 100_000; step++) x = x.add(1);
        return x;
      });
    chain().dispose();
    const x = chain();
    const value = await values(x);
    x.dispose();
    return { value, ...rt.stats() };
  });
  assert.deepEqual([value, liveBytes], [[100_000], 0]);
  assert.ok(pipelines < 10, `${pipelines} pipelines`);
});

const FLAT = ['liveBytes', 'reservedBytes', 'heapBytes', 'pipelinesCreated', 'bindGroupsCreated', 'buffersCreated'];
const flatPart = (stats) => Object.fromEntries(FLAT.map((key) => [key, stats[key]]));

backendTest('a loop that reads each result does the same work each time', async () => {
  const { value, early, late } = await browser.withRuntime(async ({ rt }) => {
    let [x, value, early] = [rt.tensor([0])];
    for (let step = 1; step <= 1000; step++) {
      const old = x;
      x = x.add(1);
      old.dispose();
      [value] = await x.read();
      if (step === 100) early = rt.stats();
    }
    return { value, early, late: rt.stats() };
  });
  assert.equal(value, 1000);
  assert.deepEqual(flatPart(late), flatPart(early));
  assert.equal(late.dispatches - early.dispatches, 900);
});

test('a loop whose results or temporaries outweigh all that is live creates no buffers, and gives them back', async () => {
  const found = await browser.withRuntime(async ({ rt }) => {
    const row = rt.tensor(new Float32Array(2200).fill(1));
    const outer = () => row.reshape([-1, 1]).add(row);
    const idle = rt.compile(() => row.add(1));
    const found = [];
    for (const work of [outer, () => outer().softmax().sum()]) {
      for (const step of [work, rt.compile(work)]) {
        const repeat = (count, fn) => Array.from({ length: count }, () => rt.scope(() => void fn().gpuBuffer()));
        repeat(2, step);
        const before = rt.stats();
        repeat(2, step);
        const created = rt.stats().buffersCreated - before.buffersCreated;
        repeat(300, idle);
        found.push([before.reservedBytes > 19e6, created, rt.stats().reservedBytes < 17e6]);
      }
    }
    return found;
  });
  assert.deepEqual(found, Array(4).fill([true, 0, true]));
});

longTest('10,000 compiled calls with no read stay flat', async () => {
  const { value, early, late } = await browser.withRuntime(async ({ rt, values }) => {
    const advance = rt.compile((x, step) => x.add(step));
    let [x, early] = [rt.tensor([0])];
    for (let call = 1; call <= 10_000; call++) {
      const old = x;
      x = advance(x, call % 2);
      old.dispose();
      if (call === 2000) early = rt.stats();
    }
    const late = rt.stats();
    return { value: await values(x), early, late };
  });
  assert.deepEqual(value, [5000]);
  assert.deepEqual(flatPart(late), flatPart(early));
});

backendTest('caches stay bounded as shapes keep changing', async () => {
  const { early, late, traces } = await browser.withRuntime(async ({ rt }) => {
    let [traces, early] = [0];
    const double = rt.compile((x) => x.mul(traces++ && 2));
    const source = rt.tensor(new Float32Array(2000));
    for (let length = 1; length <= 1200; length++) {
      const y = rt.scope(() => double(source.slice(0, 0, length).clone()));
      if (length % 100 === 0) await y.ready();
      y.dispose();
      if (length === 600) early = rt.stats();
    }
    double(source.slice(0, 0, 1));
    return { early, late: rt.stats(), traces };
  });
  assert.equal(traces, 1201);
  assert.equal(late.pipelines, early.pipelines);
  assert.ok(late.heapBytes <= early.heapBytes * 1.1, `the heap grew from ${early.heapBytes} to ${late.heapBytes}`);
  assert.ok(late.reservedBytes <= early.reservedBytes + 4e6);
});
