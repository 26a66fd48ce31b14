interface Range {
  start: number;
  end: number;
}

/** Hands out ranges of a line that has no end. */
export class RangeAllocator {
  /** The end of the last range in use. */
  top: number;
  readonly #gaps: Range[] = [];

  constructor(start = 0) {
    this.top = start;
  }

  /** Takes the smallest gap that fits, or else moves the top. */
  allocate(size: number): number {
    let best: Range | undefined;
    for (let place = 0; place < this.#gaps.length; place++) {
      const gap = this.#gaps[place];
      if (gap.end - gap.start >= size && (!best || gap.end - gap.start < best.end - best.start)) best = gap;
    }
    if (!best) {
      this.top += size;
      return this.top - size;
    }
    best.start += size;
    if (best.start === best.end) this.#remove(this.#gaps.indexOf(best));
    return best.start - size;
  }

  free(start: number, size: number): void {
    if (size === 0) return;
    const gaps = this.#gaps;
    const end = start + size;
    let place = gaps.length;
    while (place > 0 && gaps[place - 1].start >= start) place--;
    const before = place > 0 && gaps[place - 1].end === start ? gaps[place - 1] : undefined;
    const after = place < gaps.length && gaps[place].start === end ? gaps[place] : undefined;
    if (end === this.top) {
      this.top = before ? before.start : start;
      if (before) gaps.pop();
    } else if (before) {
      before.end = after ? after.end : end;
      if (after) this.#remove(place);
    } else if (after) after.start = start;
    else this.#insert(place, { start, end });
  }

  // A loop allocates at every iteration, and `splice` takes longer than all the rest.
  #remove(place: number): void {
    const gaps = this.#gaps;
    for (let next = place + 1; next < gaps.length; next++) gaps[next - 1] = gaps[next];
    gaps.pop();
  }

  #insert(place: number, gap: Range): void {
    const gaps = this.#gaps;
    gaps.push(gap);
    for (let next = gaps.length - 1; next > place; next--) gaps[next] = gaps[next - 1];
    gaps[place] = gap;
  }
}
