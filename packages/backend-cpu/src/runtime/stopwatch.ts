/** Adds up the stretches from each `start` to the next `stop`. */
export class Stopwatch {
  milliseconds = 0;
  #startedAt: number | undefined;

  start(): void {
    this.#startedAt = performance.now();
  }

  stop(): void {
    if (this.#startedAt !== undefined) this.milliseconds += performance.now() - this.#startedAt;
    this.#startedAt = undefined;
  }
}
