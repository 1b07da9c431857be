// The script of a model's worker: one engine, called by messages.
import { WeftError } from '../errors.js';
import { LocalEngine } from './engine.js';
import type { Call, Reply } from './messages.js';

function reply(message: Reply): void {
  postMessage(message);
}

const engine = new LocalEngine(undefined, (progress) => reply({ progress }));

addEventListener('message', async ({ data: { id, method, args } }: MessageEvent<Call>) => {
  try {
    reply({ id, result: await Reflect.apply(engine[method], engine, args) });
  } catch (error) {
    const known = error instanceof WeftError;
    reply({
      id,
      error: { code: known ? error.code : 'gpu', message: known ? error.message : `the worker failed: ${error}` },
    });
  }
});
