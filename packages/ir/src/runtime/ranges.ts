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
    if (best.start === best.end) this.#gaps.splice(this.#gaps.indexOf(best), 1);
    return best.start - size;
  }

  free(start: number, size: number): void {
    if (size === 0) return;
    const gaps = this.#gaps;
    const freed = { start, end: start + size };
    let place = gaps.length;
    while (place > 0 && gaps[place - 1].start >= start) place--;
    if (gaps[place]?.start === freed.end) freed.end = gaps.splice(place, 1)[0].end;
    if (gaps[place - 1]?.end === start) freed.start = gaps.splice(--place, 1)[0].start;
    if (freed.end === this.top) this.top = freed.start;
    else gaps.splice(place, 0, freed);
  }
}
