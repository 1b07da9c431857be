// Changes a few bytes of good models, or the shapes of their inputs, and runs them. Runs in the page.

/** As varints of one byte, these are small sizes, axes and types. */
const BYTES = [0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 9, 10, 64, 127, 128, 255];
const INTEGERS = [0, 1, -1, -2, 3, 7, -9, 2 ** 31 - 1, -(2 ** 31), 2 ** 32, 2 ** 62, -(2 ** 63)];
/** A changed loop may run up to its limit. */
const PATIENCE_MS = 200;
const MOST_MODEL_BYTES = 8192;

export async function fuzz({ ort, rt, cases }, { seed, rounds }) {
  let state = seed;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  const pick = (list) => list[below(list.length)];
  const usable = cases.filter(
    ({ name, model }) => model.length < MOST_MODEL_BYTES && !/^bad|long/.test(name) && model.buffer,
  );

  /** Names make up most of a file, and a changed one is refused at once. */
  function changed(model) {
    const bytes = model.slice();
    for (let count = below(3); count > 0; count--) {
      let at = below(bytes.length);
      while (at > 0 && bytes[at] > 31 && below(50) > 0) at = below(bytes.length);
      bytes[at] = pick(BYTES);
    }
    return bytes;
  }

  function input({ dtype, shape }, given) {
    let sizes =
      shape?.map((size, axis) => (typeof size === 'number' ? size : (given?.dims[axis] ?? 1))) ?? given?.dims ?? [];
    if (!shape && below(4) === 0)
      sizes = Array.from({ length: below(5) }, (_, axis) => pick([sizes[axis] ?? 1, below(4)]));
    const length = sizes.reduce((count, size) => count * size, 1);
    if (length > 100_000) return rt.zeros([0], dtype);
    const integer = () => BigInt(below(3) === 0 ? pick(INTEGERS) : below(4));
    if (dtype === 'i64') return rt.tensor(BigInt64Array.from({ length }, integer), { shape: sizes });
    return rt
      .tensor(
        Float32Array.from({ length }, () => below(7) / 2),
        { shape: sizes },
      )
      .cast(dtype);
  }

  const escapes = [];
  let ran = 0;
  for (let round = 0; round < rounds && escapes.length < 20; round++) {
    const it = pick(usable);
    const held = [];
    try {
      const model = await ort.loadOnnx(rt, changed(it.model));
      held.push(model);
      const inputs = Object.fromEntries(model.inputs.map((info) => [info.name, input(info, it.feeds[info.name])]));
      held.push(...Object.values(inputs));
      const outputs = Object.values(await model(inputs, { signal: AbortSignal.timeout(PATIENCE_MS) }));
      held.push(...outputs);
      await Promise.all(outputs.map((output) => output.ready()));
      ran++;
    } catch (error) {
      if (!['WeftError', 'TimeoutError'].includes(error?.name) || error.code === 'device-lost')
        escapes.push(`${it.name}, round ${round}: ${error}`);
    }
    for (const each of held) each.dispose();
  }
  return { escapes, ran };
}
