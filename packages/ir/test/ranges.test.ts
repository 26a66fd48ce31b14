import { expect, test } from 'vitest';
import { RangeAllocator } from '../src/runtime/ranges.ts';

/** The gaps between ranges, in order, from `start` on. */
function gapsBetween(ranges, start) {
  const sorted = ranges.toSorted((a, b) => a.start - b.start);
  const ends = [start, ...sorted.map((range) => range.start + range.size)];
  return {
    top: ends.at(-1),
    gaps: sorted.map((next, index) => ({ start: ends[index], size: next.start - ends[index] })),
  };
}

test('a range takes the smallest gap that fits, however the gaps came about', () => {
  const allocator = new RangeAllocator(10);
  const ranges = [];
  for (let step = 0; step < 3000; step++) {
    const draw = Math.floor(1e6 * Math.abs(Math.sin(step)));
    const { top, gaps } = gapsBetween(ranges, 10);
    expect(allocator.top).toBe(top);
    if (ranges.length > draw % 31) {
      const [{ start, size }] = ranges.splice(draw % ranges.length, 1);
      allocator.free(start, size);
    } else {
      const size = 1 + (draw % 7);
      const [best] = gaps.filter((gap) => gap.size >= size).sort((a, b) => a.size - b.size);
      ranges.push({ start: allocator.allocate(size), size });
      expect(ranges.at(-1).start).toBe(best?.start ?? top);
    }
  }
});
