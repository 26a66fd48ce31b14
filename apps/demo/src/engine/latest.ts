/** Keeps the result of the latest work, so that it is done only once. A failure is not kept. */
export class Latest<Result> {
  readonly #release: ((result: Result) => unknown) | undefined;
  #kept: { key: string; result: Promise<Result> } | undefined;

  constructor(release?: (result: Result) => unknown) {
    this.#release = release;
  }

  get(key: string, work: () => Promise<Result>): Promise<Result> {
    if (this.#kept?.key === key) return this.#kept.result;
    // Whoever asked for the last one has heard of its failure.
    this.#kept?.result.then(this.#release).catch(() => {});
    const kept = { key, result: work() };
    kept.result.catch(() => {
      if (this.#kept === kept) this.#kept = undefined;
    });
    this.#kept = kept;
    return kept.result;
  }
}
