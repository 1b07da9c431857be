// The other end of a thread: see thread.ts.
import { builtin, node } from './node.js';
import type { Port } from './thread.js';

/** Listens to the thread that started this one, and gives the way back to it. */
export function connectToParent<Message, Reply>(listener: (message: Message) => void): Port<Reply> {
  const port = node && builtin('node:worker_threads').parentPort;
  if (port) return port.on('message', listener);
  addEventListener('message', ({ data }: MessageEvent<Message>) => listener(data));
  return { postMessage: (reply, transfer) => postMessage(reply, { transfer }) };
}
