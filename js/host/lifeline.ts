// A browser has no event for a worker that was stopped. But it then lets go of the worker's locks.
import { node } from './node.js';

/** A page that is not a secure context has no locks, and in Node a worker has an event. */
const locks = (): LockManager | undefined => (node ? undefined : navigator.locks);

/** In the worker: takes a lock, and never lets go. An opaque origin is refused one, and does without. */
export function holdLock(name: string): Promise<void> {
  return new Promise((held) => {
    const holding = locks()?.request(name, () => new Promise(() => held()));
    if (holding) holding.catch(() => held());
    else held();
  });
}

/** In its parent, once the worker holds the lock: calls `listener` when the worker has gone. */
export function whenLockIsFree(name: string, listener: () => void): void {
  locks()
    ?.request(name, listener)
    .catch(() => {});
}
