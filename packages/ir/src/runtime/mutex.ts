function ignore(): void {}

/** Settles as `work` does, or rejects as soon as the signal is aborted. The work itself goes on. */
export function untilAborted<Result>(work: Promise<Result>, signal?: AbortSignal): Promise<Result> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Runs pieces of work one after another, in the order in which they are given, whether or not those before fail. */
export class Mutex {
  #last: Promise<void> = Promise.resolve();

  /** An abort during the wait rejects at once, and `work` is never started. After that, the signal is the work's. */
  runExclusive<Result>(work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const before = this.#last;
    const result = untilAborted(before, signal).then(work);
    this.#last = before.then(() => result).then(ignore, ignore);
    return result;
  }
}
