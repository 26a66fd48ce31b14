/**
 * Runs `work` under a clock on which every chance to pause is taken, and aborts its signal with the reason 'aborted'
 * once the event loop has run so many times. Work that pauses less often ends undisturbed.
 */
export async function abortedAtPause<Result>(
  count: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const realNow = Date.now;
  // It runs backwards, so that no time in the future is left behind.
  let now = realNow();
  Date.now = () => {
    now -= 1000;
    return now;
  };
  let pauses = 0;
  let next = setImmediate(function onPause() {
    if (++pauses === count) controller.abort('aborted');
    next = setImmediate(onPause);
  });
  try {
    return await work(controller.signal);
  } finally {
    clearImmediate(next);
    Date.now = realNow;
  }
}
