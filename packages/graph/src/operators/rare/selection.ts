// Operators whose results' sizes depend on data. They run on the host, between stages.

import { ascending } from '@tensel/ir/internal';
import {
  checkShape,
  denseStrides,
  formatShape,
  invalidInput,
  sameShape,
  sizeOf,
  type WideTensor,
  wideTensor,
} from '@tensel/ops/internal';
import type { Implementations } from '../operator.ts';
import { indicesWhere, sortIndices } from './index-lists.ts';
import type { selectionSignatures } from './signatures/selection.ts';

/** Two opposite corners, the smaller coordinates first. */
export type Box = readonly [number, number, number, number];

export function overlapOf(a: Box, b: Box): number {
  const height = Math.min(a[2], b[2]) - Math.max(a[0], b[0]);
  const width = Math.min(a[3], b[3]) - Math.max(a[1], b[1]);
  if (!(height > 0 && width > 0)) return 0;
  const union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - height * width;
  return Math.fround((height * width) / union);
}

/** A box is worked out only if its score lets it compete. */
interface Candidates {
  count: number;
  boxOf: (index: number) => Box;
  scoreOf: (index: number) => number;
}

interface Kept {
  index: number;
  box: Box;
}

/** The best boxes that score above `minScore` and overlap no better one by more than `maxOverlap`, best first. */
export function suppress(
  { count, boxOf, scoreOf }: Candidates,
  { limit, maxOverlap, minScore }: { limit: number; maxOverlap: number; minScore?: number },
): Kept[] {
  const passing = indicesWhere(count, (index) => minScore === undefined || scoreOf(index) > minScore);
  const kept: Kept[] = [];
  for (const index of sortIndices(passing, (a, b) => scoreOf(b) - scoreOf(a))) {
    if (kept.length >= limit) break;
    const box = boxOf(index);
    if (!kept.some((better) => overlapOf(better.box, box) > maxOverlap)) kept.push({ index, box });
  }
  return kept;
}

function nonMaxSuppression([boxes, scores, ...rest]: WideTensor[], { centred }: { centred?: boolean }): WideTensor[] {
  const [batch, classes, count] = scores.shape;
  if (scores.shape.length !== 3 || !sameShape(boxes.shape, [batch, count, 4])) {
    invalidInput(`boxes of shape ${formatShape(boxes.shape)} do not fit scores of shape ${formatShape(scores.shape)}`);
  }
  const [limit = 0, maxOverlap = 0, minScore] = rest.map((value) =>
    value?.data.length ? Number(value.data[0]) : undefined,
  );
  const rows: number[] = [];
  for (let image = 0; image < batch && count > 0; image++) {
    const boxOf = (box: number): Box => {
      const start = 4 * (image * count + box);
      const [a, b, c, d] = boxes.data.subarray(start, start + 4) as Float32Array;
      if (centred) return [a - c / 2, b - d / 2, a + c / 2, b + d / 2];
      return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
    };
    for (let kind = 0; kind < classes; kind++) {
      const classScores = scores.data.subarray((image * classes + kind) * count) as Float32Array;
      const candidates = { count, boxOf, scoreOf: (box: number) => classScores[box] };
      for (const { index } of suppress(candidates, { limit, maxOverlap, minScore })) rows.push(image, kind, index);
    }
  }
  return [wideTensor('int64', [rows.length / 3, 3], rows)];
}

function nonZero([{ shape, data }]: WideTensor[]): WideTensor[] {
  const places = indicesWhere(data.length, (place) => Number(data[place]) !== 0);
  const count = places.length;
  checkShape([shape.length, count], 8);
  const coordinates = new BigInt64Array(shape.length * count);
  denseStrides(shape).forEach((stride, axis) => {
    for (let index = 0; index < count; index++) {
      coordinates[axis * count + index] = BigInt(Math.floor(places[index] / stride) % shape[axis]);
    }
  });
  return [{ dtype: 'int64', shape: [shape.length, count], data: coordinates }];
}

function unique([{ shape, data }]: WideTensor[], { sorted }: { sorted?: boolean }): WideTensor[] {
  const width = sizeOf(shape.slice(1));
  const compare = (a: number, b: number): number => {
    for (let lane = 0; lane < width; lane++) {
      const order = ascending(data[a * width + lane], data[b * width + lane]);
      if (order !== 0) return order;
    }
    return 0;
  };
  const rows = sortIndices(
    new Int32Array(shape[0]).map((_, row) => row),
    compare,
  );
  // A group is a run of equal slices among the sorted rows. The sort is stable, so it starts with its first row.
  const starts = indicesWhere(rows.length, (place) => place === 0 || compare(rows[place - 1], rows[place]) !== 0);
  const byValue = starts.map((_, group) => group);
  const groups = sorted ? byValue : sortIndices(byValue, (a, b) => rows[starts[a]] - rows[starts[b]]);
  const endOf = (group: number): number => (group + 1 < starts.length ? starts[group + 1] : rows.length);
  const inverse = new Int32Array(rows.length);
  groups.forEach((group, number) => {
    for (let place = starts[group]; place < endOf(group); place++) inverse[rows[place]] = number;
  });
  const lists = [
    groups.map((group) => rows[starts[group]]),
    inverse,
    groups.map((group) => endOf(group) - starts[group]),
  ];
  return lists.map((list) => wideTensor('int64', [list.length], list));
}

export const selectionOperators: Implementations<typeof selectionSignatures> = {
  nonMaxSuppression: { run: nonMaxSuppression },
  nonZero: { run: nonZero },
  unique: { run: unique },
};
