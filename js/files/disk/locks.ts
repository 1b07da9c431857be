// Locks that processes share, as tabs share Web Locks. A holder has a file: `<hash of the name>.<mode>.<process>.<nonce>`.
import { builtin } from '../../host/node.js';
import { sha256 } from '../hashes.js';

/** A holder touches its file this often. One that has not for ten times as long has gone. */
const BEAT_MS = 2000;
const STALE_MS = 10 * BEAT_MS;
/** Two that ask at once both step back, so each tries again after a random part of this. */
const RETRY_MS = 40;
const TRIES_IF_AVAILABLE = 3;

function hasEnded(processId: number): boolean {
  try {
    return processId !== process.pid && !process.kill(processId, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** Whether another holder stands in the way. It clears away the files of those that have gone. */
async function isContested(folder: string, own: string): Promise<boolean> {
  const [{ readdir, rm, stat }, { join }] = [builtin('node:fs/promises'), builtin('node:path')];
  const [name, mode] = own.split('.');
  const blocks = async (other: string): Promise<boolean> => {
    const [otherName, otherMode, processId] = other.split('.');
    const conflicts = other !== own && otherName === name && [mode, otherMode].includes('exclusive');
    const isStale = Date.now() - (await stat(join(folder, other))).mtimeMs > STALE_MS;
    if (!isStale && !(conflicts && hasEnded(Number(processId)))) return conflicts;
    await rm(join(folder, other), { force: true });
    return false;
  };
  return (await Promise.all((await readdir(folder)).map((other) => blocks(other).catch(() => false)))).includes(true);
}

/** As `navigator.locks.request`, but for its `signal` and `steal`. */
export async function withDiskLock(
  folder: string,
  name: string,
  { mode = 'exclusive', ifAvailable }: LockOptions,
  use: (isHeld: boolean) => unknown,
): Promise<void> {
  const { mkdir, rm, utimes, writeFile } = builtin('node:fs/promises');
  const own = [await sha256(name), mode, process.pid, crypto.randomUUID()].join('.');
  const path = builtin('node:path').join(folder, own);
  await mkdir(folder, { recursive: true });
  for (let tries = 1; ; tries++) {
    await writeFile(path, '');
    if (!(await isContested(folder, own))) break;
    await rm(path, { force: true });
    if (ifAvailable && tries === TRIES_IF_AVAILABLE) return void (await use(false));
    await new Promise((resolve) => setTimeout(resolve, Math.random() * RETRY_MS));
  }
  const timers = builtin('node:timers');
  const beat = timers.setInterval(() => utimes(path, new Date(), new Date()).catch(() => {}), BEAT_MS).unref();
  try {
    await use(true);
  } finally {
    timers.clearInterval(beat);
    await rm(path, { force: true });
  }
}
