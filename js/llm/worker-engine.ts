// An engine in a worker, as its caller sees it.
import { WeftError } from '../errors.js';
import type { Progress } from '../files/types.js';
import { type Listener, type Script, startThread, type Thread } from '../host/thread.js';
import { disposedError, type Engine } from './engine.js';
import type { Call, Reply } from './messages.js';

const SCRIPT: Script = {
  name: 'worker.js',
  startInPage: () => new Worker(new URL('./worker.js', import.meta.url), { type: 'module' }),
};

function start(listener: Listener<Reply>): Thread<Call> {
  try {
    return startThread(SCRIPT, listener);
  } catch (cause) {
    throw new WeftError('unsupported', `the model's worker cannot start (${cause}); load without \`worker\``, {
      cause,
    });
  }
}

export function workerEngine(onProgress: ((progress: Progress) => void) | undefined): Engine {
  const pending = new Map<number, { resolve(result: unknown): void; reject(error: unknown): void }>();
  let lastId = 0;
  let ended: WeftError | undefined;

  const rejectAll = (error: unknown): void => {
    for (const call of pending.values()) call.reject(error);
    pending.clear();
  };
  const end = (error: WeftError): void => {
    ended ??= error;
    worker.terminate();
    rejectAll(error);
  };
  const failure = (cause: string): void => end(new WeftError('unsupported', `the model's worker failed (${cause})`));
  const message = (data: Reply): void => {
    if ('progress' in data) {
      try {
        onProgress?.(data.progress);
      } catch (error) {
        rejectAll(error);
      }
      return;
    }
    const call = pending.get(data.id);
    pending.delete(data.id);
    worker.setBusy(pending.size > 0);
    if ('error' in data) call?.reject(new WeftError(data.error.code, data.error.message));
    else call?.resolve(data.result);
  };
  const worker = start({ message, failure });

  const remote = <Method extends keyof Engine>(method: Method) =>
    ((...args: unknown[]) =>
      new Promise((resolve, reject) => {
        if (ended) throw ended;
        pending.set(++lastId, { resolve, reject });
        worker.setBusy(true);
        worker.postMessage({ id: lastId, method, args });
      })) as Engine[Method];

  return {
    open: remote('open'),
    load: remote('load'),
    claim: remote('claim'),
    restart: remote('restart'),
    release: remote('release'),
    prefill: remote('prefill'),
    logits: remote('logits'),
    begin: remote('begin'),
    next: remote('next'),
    embed: remote('embed'),
    layOut: remote('layOut'),
    hasSeen: remote('hasSeen'),
    show: remote('show'),
    look: remote('look'),
    hear: remote('hear'),
    async close(failure) {
      await remote('close')(failure).catch(() => {});
      end(disposedError());
    },
  };
}
