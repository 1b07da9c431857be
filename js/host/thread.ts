// A worker, the same in a browser as in Node, Deno and Bun.
import { builtin, node } from './node.js';

export interface Port<Message> {
  postMessage(message: Message, transfer?: ArrayBuffer[]): void;
}

export interface Thread<Message> extends Port<Message> {
  /** Whether a process must wait for this thread. An idle one lets it exit. */
  setBusy(isBusy: boolean): void;
  terminate(): void;
}

export interface Script {
  /** Its file, beside the package's other scripts. */
  name: string;
  /** `new Worker(new URL('./name', import.meta.url), { type: 'module' })`, by which very expression bundlers find it. */
  startInPage(): Worker;
}

export interface Listener<Reply> {
  message(reply: Reply): void;
  /** The thread did not start, threw, or was stopped by someone else. */
  failure(cause: string): void;
}

/** By way of an asset, since webpack turns a bare `import.meta.url` into a path of the machine that bundles. */
const urlOf = ({ name }: Script): URL => new URL(name, new URL('./weft.wasm', import.meta.url));

function startInPage(script: Script): Worker {
  try {
    return script.startInPage();
  } catch (error) {
    if ((error as Error).name !== 'SecurityError') throw error;
    // A worker's script must be of the page's origin, but may import one from a CDN.
    const importing = new Blob([`import ${JSON.stringify(urlOf(script))};`], { type: 'text/javascript' });
    return new Worker(URL.createObjectURL(importing), { type: 'module' });
  }
}

export function startThread<Message, Reply>(script: Script, { message, failure }: Listener<Reply>): Thread<Message> {
  if (node) {
    // The parent's flags may be ones that a file refuses, such as `--input-type`.
    const worker = new (builtin('node:worker_threads').Worker)(urlOf(script), { execArgv: [] });
    worker.on('message', message);
    worker.on('error', (error) => failure(String(error)));
    worker.on('exit', () => failure('it was stopped'));
    return {
      postMessage: (sent, transfer) => worker.postMessage(sent, transfer),
      setBusy: (isBusy) => (isBusy ? worker.ref() : worker.unref()),
      terminate: () => void worker.terminate(),
    };
  }
  const worker = startInPage(script);
  worker.onmessage = ({ data }) => message(data);
  worker.onerror = (event) => {
    event.preventDefault();
    failure(event.message ?? `${script.name} did not load; serve it beside the package's scripts`);
  };
  return {
    postMessage: (sent, transfer = []) => worker.postMessage(sent, transfer),
    setBusy() {},
    terminate: () => worker.terminate(),
  };
}
