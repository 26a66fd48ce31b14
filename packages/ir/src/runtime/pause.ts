/** Long work, which yields wherever its caller may pause. */
export type Work<Result = void> = Generator<void, Result>;

const SLICE_MS = 5;
let sliceStart = 0;

/** Whether computing has held the event loop for long enough that it should `pause`. */
export function isPauseDue(): boolean {
  // In Node `performance.now` costs as much as planning a small step. This clock may be set back, hence the `abs`.
  return Math.abs(Date.now() - sliceStart) > SLICE_MS;
}

/** Lets timers and I/O run, then throws if the signal has been aborted. A timer would cost up to 4 ms. */
export async function pause(signal?: AbortSignal): Promise<void> {
  await new Promise((resolve) => {
    if (typeof setImmediate === 'function') {
      setImmediate(resolve);
      return;
    }
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(undefined);
  });
  sliceStart = Date.now();
  signal?.throwIfAborted();
}
