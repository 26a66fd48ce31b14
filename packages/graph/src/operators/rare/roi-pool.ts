// Fast R-CNN's pooling of regions. A bin of any size is covered by four windows whose sides are powers of two, so the
// maxima of all such windows are found once (a sparse table), and each bin reads four of them.

import { indexOutOfRange, sliceAxis } from '@tensel/ir/internal';
import { formatShape, indicesTo, invalidInput, sizeOf, TenselError } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { channelsFirst, channelsLast } from '../conv.ts';
import { gather } from '../indexing.ts';
import { concat } from '../joining.ts';
import { expectRank } from '../layout.ts';
import { LONGEST_TABLE } from '../positions.ts';
import { reduce } from '../reduction.ts';

export interface RegionPooling {
  /** How many bins a region has down and across. */
  sizes: readonly number[];
  /** From the regions' coordinates to the input's. */
  scale: number;
}

/** The two windows of `2 ** level` that cover a bin along one axis. An empty bin has the level -1. */
interface Cover {
  level: number;
  starts: readonly number[];
}

const roundAway = (value: number): number => Math.sign(value) * Math.round(Math.abs(value));

/** The edges of the bins are running sums in float32, as in MNN. */
function coversOf(first: number, last: number, bins: number, size: number): Cover[] {
  const step = Math.fround(Math.max(last - first + 1, 1) / bins);
  const inside = (offset: number): number => Math.min(Math.max(first + offset, 0), size);
  let edge = 0;
  return indicesTo(bins).map(() => {
    const start = inside(Math.floor(edge));
    edge = Math.fround(edge + step);
    const end = inside(Math.ceil(edge));
    const level = 31 - Math.clz32(end - start);
    return { level, starts: [start, end - 2 ** level] };
  });
}

/** For each level up to `top`, the largest value in every window of `2 ** level` that fits along the axis. */
function windowMaxima(plan: Lowering, x: TensorView, axis: number, top: number): TensorView[] {
  const levels = [x];
  for (let level = 0; level < top; level++) {
    const count = levels[level].shape[axis] - 2 ** level;
    levels.push(plan.map('max', ...[0, 2 ** level].map((start) => sliceAxis(levels[level], axis, start, count))));
  }
  return levels;
}

/** Inputs: `[batch, channels, height, width]`, and rows of an image's number and the corners x1, y1, x2, y2. */
export function roiPool(plan: Lowering, [x, regions]: TensorView[], { sizes, scale }: RegionPooling): TensorView {
  expectRank(x, 4, 4);
  const [batch, channels, height, width] = x.shape;
  const [count] = regions.shape;
  if (sizeOf(regions.shape) !== 5 * count)
    invalidInput(`regions of shape ${formatShape(regions.shape)} are no rows of 5`);
  const binCount = sizeOf([count, ...sizes]);
  if (binCount > LONGEST_TABLE)
    throw new TenselError('limit', `${binCount} bins are past the limit of ${LONGEST_TABLE}`);
  const numbers = plan.numbers(regions);
  const covers = indicesTo(count).map((region) => {
    const [x1, y1, x2, y2] = numbers
      .slice(5 * region + 1, 5 * region + 5)
      .map((at) => roundAway(Math.fround(at * scale)));
    return [coversOf(y1, y2, sizes[0], height), coversOf(x1, x2, sizes[1], width)];
  });
  const [tallest, widest] = [0, 1].map((axis) =>
    covers.flatMap((both) => both[axis]).reduce((top, { level }) => Math.max(top, level), 0),
  );
  const tables = windowMaxima(plan, channelsLast(x), 1, tallest).flatMap((rows) => windowMaxima(plan, rows, 2, widest));
  // Empty bins read a first row of zeros.
  const parts = [
    plan.filled(x.dtype, [1, channels], 0),
    ...tables.map((table) => plan.reshape(table, [sizeOf(table.shape.slice(0, 3)), channels])),
  ];
  const firstRows = tables.map((_, table) => parts.slice(0, table + 1).reduce((sum, { shape }) => sum + shape[0], 0));

  const places = covers.flatMap(([down, across], region) => {
    const image = Math.trunc(numbers[5 * region]);
    if (!(image >= 0 && image < batch)) indexOutOfRange(image, batch);
    const placesOf = (rows: Cover, columns: Cover): number[] => {
      if (rows.level < 0 || columns.level < 0) return [0, 0, 0, 0];
      const table = rows.level * (widest + 1) + columns.level;
      const [, tall, wide] = tables[table].shape;
      return rows.starts.flatMap((top) =>
        columns.starts.map((left) => firstRows[table] + (image * tall + top) * wide + left),
      );
    };
    return down.flatMap((rows) => across.flatMap((columns) => placesOf(rows, columns)));
  });
  const indices = plan.reshape(plan.vector('int32', places), [binCount, 4]);
  const bins = reduce(plan, gather(plan, concat(plan, parts, 0), indices, 0), [1], 'max');
  return channelsFirst(plan.reshape(bins, [count, ...sizes, channels]));
}
