// Helpers for test bodies, which run in the page. `withRuntime` in harness.mjs passes them in.

/** A tensor's values as a plain array. */
export async function values(tensor) {
  return [...(await tensor.read())];
}

/** How a call fails, at once or later: `code: message` for a WeftError. */
export async function failure(call) {
  try {
    await call();
    return 'no error';
  } catch (error) {
    return error?.name === 'WeftError' ? `${error.code}: ${error.message}` : `foreign: ${error}`;
  }
}

/** Replaces a method for the rest of the page's life. `replacement` gets the original call and the arguments. */
export function wrap(owner, name, replacement) {
  const original = owner.prototype[name];
  owner.prototype[name] = function (...args) {
    return replacement.call(this, (...changed) => original.apply(this, changed.length ? changed : args), ...args);
  };
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
