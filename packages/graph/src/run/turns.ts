function ignore(): void {}

/** Runs pieces of work one after another, whether or not those before have failed. */
export class Turns {
  #last: Promise<void> = Promise.resolve();

  take<Result>(work: () => Promise<Result>): Promise<Result> {
    const turn = this.#last.then(work);
    this.#last = turn.then(ignore, ignore);
    return turn;
  }
}
