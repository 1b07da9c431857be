// Firefox learns what its GPU has done from a 100 ms timer, or at a submission. The work-arounds for that go on the device
// itself, where they serve every read, upload and decoding step, in a worker too.

/** Short beside a decoding step. Browsers stretch a repeated timer to 4 ms. */
const POLL_MS = 2;

/** Gives a function that keeps the queue polled, by empty submissions, until a promise settles. */
function poller(queue: GPUQueue): <T>(waiting: Promise<T>) => Promise<T> {
  let pending = 0;
  let timer: ReturnType<typeof setInterval> | undefined;
  return (waiting) => {
    if (pending++ === 0) timer = setInterval(() => queue.submit([]), POLL_MS);
    return waiting.finally(() => {
      if (--pending === 0) clearInterval(timer);
    });
  };
}

function pollWhileWaiting(device: GPUDevice): void {
  const { queue } = device;
  const polled = poller(queue);
  queue.onSubmittedWorkDone = () => polled(GPUQueue.prototype.onSubmittedWorkDone.call(queue));
  device.createBuffer = (descriptor) => {
    const buffer = GPUDevice.prototype.createBuffer.call(device, descriptor);
    buffer.mapAsync = (...range) => polled(GPUBuffer.prototype.mapAsync.apply(buffer, range));
    return buffer;
  };
}

/** A lost device must report no errors. Firefox reports some, until it learns of the loss. */
function hideErrorsOfLoss(device: GPUDevice): void {
  let isLost = false;
  void device.lost.then(() => {
    isLost = true;
  });
  device.popErrorScope = async () => {
    const error = await GPUDevice.prototype.popErrorScope.call(device);
    if (!error) return null;
    // The news of a loss comes right after the first of these answers, and so before the second.
    const finished = () => Promise.race([device.queue.onSubmittedWorkDone().catch(() => {}), device.lost]);
    await finished().then(finished);
    return isLost ? null : error;
  };
}

/** Other browsers' devices stay as they are. */
export function adaptToFirefox(device: GPUDevice): void {
  if (!/\bGecko\//.test(navigator.userAgent)) return;
  pollWhileWaiting(device);
  hideErrorsOfLoss(device);
}
