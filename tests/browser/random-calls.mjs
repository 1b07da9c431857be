// Calls every method of Runtime and Tensor with seeded random arguments. Runs in the page.

const NUMBERS = [
  0,
  1,
  1,
  2,
  2,
  3,
  4,
  32,
  -1,
  -2,
  0.5,
  NaN,
  Infinity,
  -Infinity,
  65536,
  2 ** 30,
  2 ** 31 - 1,
  -(2 ** 31),
  2 ** 32,
  1e300,
];
const TYPES = ['f32', 'f32', 'f32', 'f16', 'bf16', 'i32', 'i32', 'i64', 'bool', 'q8_0', 'q4_0', 'q4_k'];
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
  [2, 4, 4],
  [1, 2, 2, 32],
  [2, 2, 4, 4],
  [1, 2, 1, 2, 2],
  [1, 1, 1, 1, 1, 2],
];
/** The share of results that is computed. Each new kernel costs the software adapter about 50 ms. */
const READ_SHARE = 1 / 400;

export async function randomCalls({ rt, createRuntime, Runtime, Tensor, WeftError, values }, { seed, calls }) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const pick = (list) => list[Math.floor(random() * list.length)];
  const several = (most, make) => Array.from({ length: Math.floor(random() * (most + 1)) }, make);

  const disposed = rt.ones([2]);
  disposed.dispose();
  const oddities = [
    null,
    true,
    '',
    'nearest',
    3n,
    2n ** 70n,
    Symbol('s'),
    {},
    [[]],
    () => 1,
    new Date(0),
    new Float32Array(2),
    new Uint8Array(34),
    new DataView(new ArrayBuffer(4)),
    disposed,
    (await createRuntime()).ones([2]),
    rt,
  ];
  const pool = [];
  const fresh = () => {
    const shape = pick(SHAPES);
    const type = pick(TYPES);
    return rt.zeros(shape, type[0] === 'q' && (shape.at(-1) !== 32 || type === 'q4_k') ? 'f32' : type);
  };
  const tensor = () => (pool.length > 0 && random() < 0.6 ? pick(pool) : fresh());
  /** Learnt from the errors for unknown options, so that new ops are covered with no list here. */
  const optionNames = new Map();
  const value = (name, depth = 0) =>
    pick([
      tensor,
      tensor,
      tensor,
      () => undefined,
      () => pick(NUMBERS),
      () => pick(NUMBERS.slice(0, 10)),
      () => pick(SHAPES),
      () => several(4, () => pick(NUMBERS)),
      () => several(3, tensor),
      () => pick(TYPES),
      () => pick(oddities),
      () =>
        depth > 0
          ? random() < 0.5
          : Object.fromEntries(several(3, () => [pick(optionNames.get(name) ?? ['?']), value(name, 1)])),
    ])();

  const methodsOf = ({ prototype }) =>
    Object.entries(Object.getOwnPropertyDescriptors(prototype))
      .filter(([name, { value }]) => value && !['constructor', 'dispose'].includes(name))
      .map(([name, { value }]) => ({ name, length: value.length, onRuntime: prototype === Runtime.prototype }));
  const methods = [...methodsOf(Runtime), ...methodsOf(Tensor)];
  const computes = ['read', 'readBytes', 'ready', 'gpuBuffer', 'profile'];
  const show = (item) =>
    JSON.stringify(item, (_, it) =>
      it instanceof Tensor
        ? `${it.dtype}[${it.shape}]`
        : typeof it === 'object' || typeof it === 'string'
          ? it
          : String(it),
    );
  const [escapes, succeeded] = [[], new Set()];

  for (let call = 0; call < calls && escapes.length < 5; call++) {
    const { name, length, onRuntime } = pick(methods);
    if (computes.includes(name) && random() > 10 * READ_SHARE) continue;
    let [self, args] = [rt, []];
    try {
      const results = rt.scope(() => {
        self = onRuntime ? rt : tensor();
        args = Array.from({ length: length + (random() < 0.5 ? 1 : 0) }, () => value(name));
        // In an array, as a scope may not return a promise.
        return [self[name](...args)];
      });
      const result = await results[0];
      succeeded.add(name);
      if (!(result instanceof Tensor) || pool.includes(result)) continue;
      if (result.size > 4096) result.dispose();
      else pool.push(result);
      if (pool.length > 12) pool.splice(Math.floor(random() * 12), 1)[0].dispose();
      if (result.size <= 4096 && random() < READ_SHARE) await result.read();
    } catch (error) {
      const known = /unknown option.*(?:it takes|the options are) (.*)/.exec(error.message);
      if (known) optionNames.set(name, known[1].split(', '));
      // Nothing here gives the GPU cause to refuse work.
      if (!(error instanceof WeftError) || error.code === 'gpu')
        escapes.push(
          `${onRuntime ? 'rt' : show(self)}.${name}(${show(args).slice(1, -1)}): ${error.stack.slice(0, 1200)}`,
        );
    }
  }
  return { escapes, methods: methods.length, succeeded: succeeded.size, after: await values(rt.tensor([1, 2]).mul(2)) };
}
