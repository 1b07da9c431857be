// The script of a model's worker: one engine, called by messages.
import { WeftError } from '../errors.js';
import { connectToParent } from '../host/parent.js';
import { LocalEngine } from './engine.js';
import type { Call, Reply } from './messages.js';

const engine = new LocalEngine(undefined, (progress) => parent.postMessage({ progress }));

const parent = connectToParent<Call, Reply>(async ({ id, method, args }) => {
  try {
    parent.postMessage({ id, result: await Reflect.apply(engine[method], engine, args) });
  } catch (error) {
    const known = error instanceof WeftError;
    parent.postMessage({
      id,
      error: { code: known ? error.code : 'gpu', message: known ? error.message : `the worker failed: ${error}` },
    });
  }
});
