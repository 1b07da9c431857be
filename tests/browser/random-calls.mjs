// Seeded random calls to every public method. Runs in the page.

const SMALL = [0, 1, 1, 2, 2, 3, 4, 32, -1, -2];
const NUMBERS = [...SMALL, 0.5, NaN, Infinity, -Infinity, 65536, 2 ** 30, 2 ** 31 - 1, -(2 ** 31), 2 ** 32, 1e300];
const TYPES = ['f32', 'f32', 'f32', 'f16', 'bf16', 'i32', 'i32', 'i64', 'bool', 'q8_0', 'q4_0'];
const SHAPES = [
  [],
  [1],
  [2],
  [4],
  [32],
  [0],
  [0, 4],
  [4, 0],
  [2, 2],
  [4, 4],
  [2, 32],
  [32, 32],
  [2, 2, 2],
  [2, 4, 4],
  [1, 2, 2, 32],
  [2, 2, 2, 2],
  [2, 2, 4, 4],
  [2, 2, 2, 2, 2],
  [1, 1, 1, 1, 1, 2],
];
/** Tensors are lazy, so these cost nothing as long as nothing computes them. */
const HUGE_SHAPES = [[2 ** 31 - 1], [65536, 1], [1, 65536], [2 ** 30, 0], [2 ** 29, 2], [2, 2, 2 ** 14, 2 ** 14]];
const COMPUTING =
  /^(read|readBytes|ready|gpuBuffer|profile|item|to(List|Canvas|ImageData)|format|nonzero|maskedSelect|unique|nms)$/;
/** The share of results that is computed: each new kernel is slow to build on the software adapter. */
const READ_SHARE = 1 / 1000;
/** The share that is compiled to a plan, which needs no GPU. */
const PLAN_SHARE = 1 / 4;

/** The dice, and a log of the errors that are not WeftErrors. */
function fuzzer(seed) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const pick = (list) => list[Math.floor(random() * list.length)];
  const several = (most, make) => Array.from({ length: Math.floor(random() * (most + 1)) }, make);
  const oddities = [
    null,
    true,
    false,
    '',
    'text',
    '\ud800',
    3n,
    2n ** 70n,
    Symbol('s'),
    {},
    [[]],
    [null],
    () => 1,
    new Date(0),
    new Float32Array(2),
    new Uint8Array(34),
    new DataView(new ArrayBuffer(4)),
  ];
  /** Learnt from the errors for unknown options, so that new ops are covered with no list here. */
  const optionNames = new Map();
  const plain = [
    () => undefined,
    () => pick(NUMBERS),
    () => pick(SMALL),
    () => pick(SHAPES),
    () => several(4, () => pick(NUMBERS)),
    () => pick(TYPES),
    () => pick(oddities),
  ];
  const options = (name, extra) =>
    Object.fromEntries(
      several(3, () => [pick(optionNames.get(name) ?? ['?']), pick([...plain, ...plain, ...extra])()]),
    );
  const show = (_, item) => (typeof item === 'object' || typeof item === 'string' ? item : String(item));
  const escapes = [];
  return {
    random,
    pick,
    several,
    escapes,
    value: (name, extra) => pick([...plain, ...extra, () => options(name, extra), () => options(name, extra)])(),
    report(name, args, error) {
      const known = /unknown option.*(?:it takes|the options are) (.*)/.exec(error?.message);
      if (known) optionNames.set(name, known[1].split(', '));
      // Nothing here gives the GPU cause to refuse work.
      if (error?.name === 'WeftError' && error.code !== 'gpu') return;
      escapes.push(`${name} of ${JSON.stringify(args, show)}: ${String(error?.stack).slice(0, 1500)}`);
    },
  };
}

function methodsOf(prototype) {
  return Object.entries(Object.getOwnPropertyDescriptors(prototype))
    .filter(([name, { value }]) => value && !['constructor', 'dispose'].includes(name))
    .map(([name, { value }]) => ({ name, length: value.length, prototype }));
}

/** Good calls of the methods whose arguments chance would not find. */
function startingCalls(rt) {
  const [f, i] = ['f32', 'i32'].map(
    (dtype) =>
      (...shape) =>
        rt.zeros(shape, dtype),
  );
  const [line, plane, heads] = [f(1, 2, 8), f(1, 2, 8, 8), f(1, 3, 2, 32)];
  const window = { kernelSize: 2, stride: 2, padding: 1 };
  const [volume, state, mask] = [f(1, 2, 8, 8, 8), f(1, 2, 32, 32), rt.zeros([8], 'bool')];
  return {
    scope: [rt, () => 1],
    linspace: [rt, 0, 1, 4],
    where: [line, mask, line],
    maskedFill: [line, mask, 1],
    narrow: [line, 2, 1, 4],
    addRows: [f(3, 2, 8), f(4, 8), i(3, 2)],
    scatter: [f(2, 3), 1, i(2, 4), f(2, 4)],
    scatterAdd: [f(2, 3), 1, i(2, 4), f(2, 4)],
    scatterReduce: [f(2, 3), 1, i(2, 4), f(2, 4), 'mean', {}],
    indexAdd: [f(2, 3), 1, i(4), f(2, 4), {}],
    indexFill: [f(2, 3), 1, i(4), 1],
    takeAlongDim: [f(2, 3), i(2, 4), 1],
    batchNorm: [plane, f(2), f(2), f(2), f(2), { training: true }],
    cross: [f(2, 3), f(2, 3)],
    stft: [f(2, 32), { nFft: 8, hopLength: 4 }],
    istft: [f(2, 5, 4, 2), { nFft: 8, hopLength: 4 }],
    convTranspose3d: [volume, f(2, 4, 3, 3, 3), f(4), { stride: 2 }],
    maxPool3d: [volume, window],
    avgPool3d: [volume, window],
    fold: [f(2, 8, 12), [4, 5], { kernelSize: 2 }],
    gridSample: [plane, f(1, 3, 4, 2), {}],
    affineGrid: [f(1, 2, 3), [1, 1, 4, 8], {}],
    addRelativePositions: [f(2, 4, 4), f(2, 4, 2), f(2, 4, 2)],
    gatedLinearAttention: [heads, heads, heads, heads, state, {}],
    rwkv6: [heads, heads, heads, f(2, 32), heads, state],
    rwkv7: [heads, heads, heads, heads, heads, heads, state],
    fromImage: [rt, new ImageData(2, 2)],
    fromBuffer: [rt, { buffer: rt.info.backend === 'webgpu' && rt.ones([4]).gpuBuffer().buffer }, { shape: [4] }],
    kernel: [rt, { wgsl: '', inputs: { x: 'f32' }, output: { shape: [2] }, workgroups: 1 }],
    einsum: [rt, 'bij,jk->bik', line, f(8, 3)],
    randint: [rt, 0, 4, [2, 2]],
    full: [rt, [2, 32], 1, 'f16'],
    permute: [line, [2, 0, 1]],
    solveTriangular: [f(4, 4), f(4, 2), {}],
    ssmConv: [line, f(2, 3)],
    slice: [plane, 2, 1, 7, 2],
    gather: [f(2, 3), 1, i(2, 4)],
    attention: [f(1, 4, 3, 32), f(1, 2, 8, 32), f(1, 2, 8, 32), { causal: true }],
    conv1d: [line, f(4, 2, 3), f(4), { stride: 2 }],
    conv2d: [plane, f(4, 2, 3, 3), f(4), { stride: 2 }],
    conv3d: [volume, f(4, 2, 3, 3, 3), f(4), { stride: 2 }],
    convTranspose1d: [line, f(2, 4, 3), f(4), { stride: 2 }],
    convTranspose2d: [plane, f(2, 4, 3, 3), f(4), { stride: 2 }],
    maxPool1d: [line, window],
    maxPool2d: [plane, window],
    avgPool1d: [line, window],
    avgPool2d: [plane, window],
    unfold: [plane, window],
    interpolate: [plane, { size: [3, 5], mode: 'bilinear' }],
    groupNorm: [plane, 2, f(2), f(2), {}],
    linearExperts: [f(3, 2, 32), f(4, 8, 32), i(3, 2)],
    sample: [f(2, 32), f(4), i(2)],
    ssmScan: [heads, f(1, 3, 2), f(2, 1), f(1, 3, 1, 8), f(1, 3, 1, 8), f(1, 2, 32, 8)],
    gatedDeltaNet: [heads, heads, heads, f(1, 3, 2, 1), f(1, 3, 2), state],
  };
}

export async function tensorCalls({ rt, createRuntime, Runtime, Tensor, values }, { seed, calls }) {
  const { random, pick, several, value, report, escapes } = fuzzer(seed);
  const strangers = [rt.ones([2]), (await createRuntime()).ones([2]), rt];
  strangers[0].dispose();
  const pool = [];
  let huge = false;
  const make = (shape, dtype) => {
    huge ||= shape.some((length) => length > 4096);
    return rt.zeros(shape, dtype[0] === 'q' && shape.at(-1) !== 32 ? 'f32' : dtype);
  };
  const tensor = () =>
    pool.length > 0 && random() < 0.4 ? pick(pool) : make(pick(random() < 0.1 ? HUGE_SHAPES : SHAPES), pick(TYPES));
  const extra = [tensor, tensor, tensor, tensor, () => several(3, tensor), () => pick(strangers)];
  /** The same argument afresh, with every axis of length `from` made `to`, so that shapes still agree. */
  const remake = (item, from, to) => {
    if (Array.isArray(item)) return item.map((entry) => remake(entry, from, to));
    return item instanceof Tensor
      ? make(
          item.shape.map((length) => (length === from ? to : length)),
          item.dtype,
        )
      : item;
  };
  const methods = [Runtime, Tensor].flatMap(({ prototype }) => methodsOf(prototype));
  /** Each method's last good call. Changing one thing in it gets much further than starting afresh, as does
   * borrowing another's. */
  const good = new Map();
  const starts = startingCalls(rt);

  for (let call = 0; call < calls && escapes.length < 5; call++) {
    const method = pick(methods);
    const { name, length, prototype } = method;
    let args = [];
    huge = false;
    try {
      // In an array, as a scope may not return a promise.
      const [returned] = rt.scope(() => {
        const fresh = (index) => (index > 0 ? value(name, extra) : prototype === Runtime.prototype ? rt : tensor());
        const known = (random() < 0.3 && starts[name]) || good.get(method);
        const borrowed = !good.has(method) && (starts[name] ?? good.get(pick(methods)));
        if (borrowed && (borrowed[0] === rt) === (prototype === Runtime.prototype)) {
          args = remake(borrowed);
        } else if (known && random() < 0.25) {
          args = remake(known, pick([1, 2, 3, 4, 8, 32]), pick([0, 1, 5, 65536, 2 ** 24, 2 ** 30]));
        } else if (known && random() < 0.8) {
          args = remake(known);
          const index = Math.floor(random() * (length + 2));
          const replacement = fresh(index);
          const areOptions = [args[index], replacement].every((item) => item?.constructor === Object);
          args[index] = areOptions && random() < 0.7 ? { ...args[index], ...replacement } : replacement;
        } else {
          args = Array.from({ length: length + 1 + Math.round(random()) }, (_, index) => fresh(index));
        }
        if (COMPUTING.test(name) && (huge || random() > 10 * READ_SHARE)) return [];
        return [prototype[name].call(...args)];
      });
      const result = await returned;
      good.set(method, args);
      if (!(result instanceof Tensor) || pool.includes(result)) continue;
      const small = !huge && [result.size, ...result.shape].every((length) => length <= 4096);
      if (small) pool.push(result);
      if (random() < PLAN_SHARE) rt.explain(result);
      if (!small) result.dispose();
      else if (random() < READ_SHARE) await result.read();
      if (pool.length > 12) pool.splice(Math.floor(random() * 12), 1)[0].dispose();
    } catch (error) {
      report(name, args, error);
    }
  }
  const neverSucceeded = methods.filter((method) => !good.has(method)).map(({ name }) => name);
  return { escapes, neverSucceeded, after: await values(rt.tensor([1, 2]).mul(2)) };
}

/** Nothing waits for the GPU here: a call that is accepted ends with the model's disposal. */
export async function modelCalls({ rt, openWeights, sleep }, { seed, calls }) {
  const { random, pick, several, value, report, escapes } = fuzzer(seed);
  const { loadModel, inspectModel } = await import('weftml/llm');
  const file = await (await fetch('/tiny.gguf')).blob();
  const model = await loadModel(file, { runtime: rt, contextLength: 16 });
  const message = () => ({ role: pick(['user', 7, undefined]), content: value('', [() => 'hello']) });
  const extra = [() => 'a', () => ['a'], () => several(2, message), () => [{ role: 'user', content: 'a' }]];
  const functions = {
    loadModel: (_, options) => loadModel(pick([new Blob(['GGUF']), 7, [], {}, { repo: 1 }]), options),
    inspectModel: (_, options) => inspectModel(pick([file, null, [1]]), options),
    openWeights: (runtime, options) => openWeights(random() < 0.5 ? rt : runtime, new Blob([]), options),
  };
  for (const { name } of methodsOf(Object.getPrototypeOf(model))) functions[name] = (...args) => model[name](...args);
  const pending = [];
  for (let call = 0; call < calls; call++) {
    const name = pick(Object.keys(functions));
    const args = [value(name, [...extra, ...extra]), value(name, extra)];
    const run = async () => {
      const result = await functions[name](...args);
      if (result?.[Symbol.asyncIterator]) await result[Symbol.asyncIterator]().next();
    };
    pending.push(run().catch((error) => report(name, args, error)));
    if (call % 100 === 0) await sleep(0);
  }
  const after = [...model.tokenize('a', { addSpecial: false })];
  model.dispose();
  await Promise.all(pending);
  return { escapes: escapes.slice(0, 5), after };
}
