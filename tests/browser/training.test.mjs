// Gradients of JavaScript functions, and the optimisers. tests/ops/gradients.rs has the gradient of each op.
import assert from 'node:assert/strict';
import { assertNear, backendTest, pytorch, useBrowser } from './harness.mjs';

const browser = useBrowser();

backendTest('a gradient has the nesting of its argument, and follows handles rather than values', async () => {
  const found = await browser.withRuntime(async ({ rt }) => {
    const [x, unused] = [rt.tensor([1, 2, 3]), rt.ones([2], 'f16')];
    const cube = (x) => x.pow(3).sum();
    const nested = rt.valueAndGrad(({ a: [a], b }, scale) => [a.mul(b).sum().mul(scale), { seen: a.add(1) }], {
      hasAux: true,
    });
    const { value, grad, aux } = nested({ a: [x], b: x.add(1), unused, name: 'kept' }, 2);
    const sum = rt.grad(([a, b]) => a.add(b).sum())([x, x]);
    sum[0].copyFrom(0);
    const tensors = {
      value,
      a: grad.a[0],
      b: grad.b,
      unused: grad.unused,
      aux: aux.seen,
      apart: sum[1],
      captured: rt.grad((own) => own.mul(x).sum())(x),
      detached: rt.grad((own) => own.mul(own.detach()).sum())(x),
      view: rt.grad(cube)(x.slice(0, 0, 3, 2)),
      third: rt.grad(rt.grad(rt.grad(cube)))(rt.tensor(5)),
      closure: rt.grad((a) => a.mul(rt.grad((b) => a.mul(b).mul(b))(a)))(rt.tensor(3)),
      ofCompiled: rt.grad(rt.compile(cube))(x),
      compiled: rt.compile(rt.grad(cube))(x),
      quantised: rt
        .grad((a) => a.linear(rt.full([2, 32], 127, 'q8_0')).sum())(rt.ones([32]))
        .slice(0, 0, 2),
    };
    const lists = await Promise.all(
      Object.entries(tensors).map(async ([name, tensor]) => [name, await tensor.toList()]),
    );
    return { ...Object.fromEntries(lists), rest: [grad.name, grad.unused.dtype] };
  });
  assert.deepEqual(found, {
    value: 40,
    a: [4, 6, 8],
    b: [2, 4, 6],
    unused: [0, 0],
    aux: [2, 3, 4],
    apart: [1, 1, 1],
    captured: [1, 2, 3],
    detached: [1, 2, 3],
    view: [3, 27],
    third: 6,
    closure: 54,
    ofCompiled: [3, 12, 27],
    compiled: [3, 12, 27],
    quantised: [254, 254],
    rest: ['kept', 'f16'],
  });
});

backendTest('mistakes in training are named, and leave the runtime as it was', async () => {
  const found = await browser.withRuntime(async ({ rt, failure, values }) => {
    const { adamW, sgd } = await import('weftml/optim');
    const x = rt.ones([32]);
    const mistakes = [
      [() => rt.grad((x) => x)(x), /scalar, not shape \[32\]/],
      [() => rt.grad(() => 1)(x), /scalar tensor/],
      [() => rt.grad((x) => x.sum())(1), /first argument/],
      [() => rt.grad((x) => x.sum())(x.cast('q8_0')), /q8_0 has no gradient/],
      [() => rt.grad((x) => x.argmax().cast('f32'))(x), /through argmax/],
      [() => rt.grad((own) => x.copyFrom(own).sum())(x), /copyFrom: a write in place/],
      [() => rt.grad(async (x) => x.sum()), /async/],
      [() => rt.compile(() => rt.manualSeed(1))(), /manualSeed/],
      [() => adamW({ x }, { learningRate: 1 }), /unknown option "learningRate"/],
      [() => adamW({ x }).step({ y: x }), /"y"/],
      [() => sgd([x]).step([x.sum()]), /shape \[32\] at "0"/],
      [() => sgd([x, x]), /twice/],
      [() => sgd(x, { momentum: 1 }).loadState({}), /"step"/],
    ];
    const wrong = [];
    for (const [call, pattern] of mistakes) {
      const message = await failure(call);
      if (!message.startsWith('invalid-argument') || !pattern.test(message)) wrong.push(`${call}: ${message}`);
    }
    const own = await failure(() => rt.grad(() => null.sum())(x));
    return { wrong, isOwn: own.startsWith('foreign: TypeError'), after: await values(x.copyFrom(2).sum()) };
  });
  assert.deepEqual(found, { wrong: [], isOwn: true, after: [64] });
});

backendTest("optimisers take PyTorch's steps, compiled or not, and go on from a saved state", async () => {
  const found = await browser.withRuntime(async ({ rt, values, saveWeights, openWeights }) => {
    const { adamW, sgd, clipGradNorm } = await import('weftml/optim');
    const kinds = {
      adamW: [adamW, Infinity],
      'adamW with options': [adamW, 1, { lr: 0.1, betas: [0.8, 0.9], eps: 0.01, weightDecay: 0.3 }],
      sgd: [sgd, Infinity],
      'sgd with momentum': [sgd, 5, { lr: 0.01, momentum: 0.9, weightDecay: 0.1 }],
      'sgd with nesterov': [sgd, 5, { lr: 0.01, momentum: 0.9, nesterov: true }],
    };
    const results = {};
    for (const [name, [make, clip, options]] of Object.entries(kinds)) {
      const params = {
        w: rt.tensor([
          [0.5, -1],
          [2, 0],
        ]),
        more: [rt.tensor([1.5, -0.25])],
      };
      const step = (optimizer, lr) => {
        const grad = rt.grad(({ w, more: [b] }) => w.mul(b).sub(1).pow(4).sum())(params);
        clipGradNorm(grad, clip);
        optimizer.step(grad, { lr });
      };
      const [first, second] = [make(params, options), make(params, options)];
      const compiled = rt.compile(() => step(first));
      for (const call of [compiled, () => step(first), compiled]) call();
      second.state = (await openWeights(rt, await saveWeights(first.state))).tensors;
      first.dispose();
      step(second);
      rt.compile((lr) => step(second, lr))(0.003);
      results[name] = [...(await values(params.w)), ...(await values(params.more[0]))];
    }
    return results;
  });
  for (const [name, expected] of Object.entries(pytorch.optimised)) assertNear(found[name], expected);
});

backendTest('a compiled step allocates nothing, and batch norm keeps its statistics inside grad', async () => {
  const { statistics, before, after } = await browser.withRuntime(async ({ rt, values }) => {
    const { sgd } = await import('weftml/optim');
    const [mean, variance, weight, x] = [rt.zeros([2]), rt.ones([2]), rt.ones([2]), rt.arange(12).reshape([2, 2, 3])];
    const optimizer = sgd(weight, { momentum: 0.5 });
    const loss = (weight, x) => x.batchNorm(mean, variance, weight, { training: true }).dropout().square().mean();
    const step = rt.compile((scale) => {
      const { value, grad } = rt.valueAndGrad(loss)(weight, x.mul(scale));
      optimizer.step(grad);
      return value;
    });
    const steps = async (scales) => {
      for (const scale of scales) await rt.scope(() => [step(scale).item()])[0];
      const { liveBytes, reservedBytes, buffersCreated, pipelinesCreated } = rt.stats();
      return { liveBytes, reservedBytes, buffersCreated, pipelinesCreated };
    };
    await steps([1, 2]);
    const statistics = [...(await values(mean)), ...(await values(variance))];
    return { statistics, before: await steps([1, 2, 3]), after: await steps(Array(20).fill(1)) };
  });
  assertNear(statistics, pytorch.runningStatistics);
  assert.deepEqual(after, before);
});
