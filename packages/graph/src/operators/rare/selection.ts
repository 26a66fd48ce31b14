// Operators whose results' sizes depend on data. They run on the host, between stages.

import { ascending } from '@tensel/ir/internal';
import {
  checkShape,
  denseStrides,
  formatShape,
  indicesTo,
  invalidInput,
  type Scalar,
  sameShape,
  sizeOf,
  type WideTensor,
  wideTensor,
} from '@tensel/ops/internal';
import type { Implementations } from '../operator.ts';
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

/** The best boxes that score above `minScore` and overlap no better one by more than `maxOverlap`, best first. */
export function suppress(
  boxes: readonly Box[],
  scores: ArrayLike<number>,
  { limit, maxOverlap, minScore }: { limit: number; maxOverlap: number; minScore?: number },
): number[] {
  const candidates: number[] = [];
  for (let box = 0; box < boxes.length; box++)
    if (minScore === undefined || scores[box] > minScore) candidates.push(box);
  const kept: number[] = [];
  for (const box of candidates.sort((a, b) => scores[b] - scores[a])) {
    if (kept.length >= limit) break;
    if (!kept.some((better) => overlapOf(boxes[better], boxes[box]) > maxOverlap)) kept.push(box);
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
    const corners = indicesTo(count).map((box): Box => {
      const start = 4 * (image * count + box);
      const [a, b, c, d] = indicesTo(4).map((index) => boxes.data[start + index] as number);
      if (centred) return [a - c / 2, b - d / 2, a + c / 2, b + d / 2];
      return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
    });
    for (let kind = 0; kind < classes; kind++) {
      const classScores = scores.data.subarray((image * classes + kind) * count) as Float32Array;
      for (const box of suppress(corners, classScores, { limit, maxOverlap, minScore })) rows.push(image, kind, box);
    }
  }
  return [wideTensor('int64', [rows.length / 3, 3], rows)];
}

function nonZero([{ shape, data }]: WideTensor[]): WideTensor[] {
  const places = new Int32Array(data.length);
  let count = 0;
  for (let place = 0; place < data.length; place++) if (Number(data[place]) !== 0) places[count++] = place;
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
  const groups: number[][] = [];
  for (const row of indicesTo(shape[0]).sort(compare)) {
    const last = groups.at(-1);
    if (last && compare(last[0], row) === 0) last.push(row);
    else groups.push([row]);
  }
  if (!sorted) groups.sort((a, b) => a[0] - b[0]);
  const inverse = new Int32Array(shape[0]);
  for (const [group, rows] of groups.entries()) for (const row of rows) inverse[row] = group;
  const lists: ArrayLike<Scalar>[] = [groups.map(([first]) => first), inverse, groups.map((rows) => rows.length)];
  return lists.map((list) => wideTensor('int64', [list.length], list));
}

export const selectionOperators: Implementations<typeof selectionSignatures> = {
  nonMaxSuppression: { run: nonMaxSuppression },
  nonZero: { run: nonZero },
  unique: { run: unique },
};
