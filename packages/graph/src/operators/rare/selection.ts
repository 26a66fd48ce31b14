// Operators whose results' sizes depend on data. They run on the host, between stages.

import { ascending, type Work } from '@tensel/ir/internal';
import {
  checkShape,
  denseStrides,
  formatShape,
  invalidInput,
  sameShape,
  sizeOf,
  type WideTensor,
} from '@tensel/ops/internal';
import type { Implementations } from '../operator.ts';
import { indicesWhere, listOf, sortIndices } from './index-lists.ts';
import { type HostWork, onHost } from './on-host.ts';
import { endsPiece, inPieces } from './pieces.ts';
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
export interface Candidates {
  count: number;
  boxOf: (index: number) => Box;
  /** A box's is at its index times `stride`. */
  scores: Float32Array;
  stride: number;
}

interface Kept {
  index: number;
  score: number;
  box: Box;
}

/** Of working out a box, beside comparing it with each that is kept. */
const BOX_COST = 16;

/** The best boxes that score above `minScore` and overlap no better one by more than `maxOverlap`, best first. */
export function* suppress(
  { count, boxOf, scores, stride }: Candidates,
  { limit, maxOverlap, minScore }: { limit: number; maxOverlap: number; minScore?: number },
): Work<Kept[]> {
  // In most classes no box passes.
  let passing: Int32Array | undefined;
  let found = 0;
  yield* inPieces(count, (start, end) => {
    for (let index = start; index < end; index++) {
      if (minScore !== undefined && !(scores[index * stride] > minScore)) continue;
      passing ??= new Int32Array(count);
      passing[found++] = index;
    }
  });
  const kept: Kept[] = [];
  if (!passing) return kept;
  const byScore = (a: number, b: number): number => scores[b * stride] - scores[a * stride];
  for (const index of yield* sortIndices(passing.subarray(0, found), byScore)) {
    if (kept.length >= limit) break;
    const box = boxOf(index);
    if (!kept.some((better) => overlapOf(better.box, box) > maxOverlap))
      kept.push({ index, score: scores[index * stride], box });
    if (endsPiece(BOX_COST + kept.length)) yield;
  }
  return kept;
}

function* nonMaxSuppression([boxes, scores, ...rest]: WideTensor[], { centred }: { centred?: boolean }): HostWork {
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
      const candidates = { count, boxOf, scores: classScores, stride: 1 };
      for (const { index } of yield* suppress(candidates, { limit, maxOverlap, minScore }))
        rows.push(image, kind, index);
    }
  }
  return [{ dtype: 'int64', shape: [rows.length / 3, 3], data: rows }];
}

function* nonZero([{ shape, data }]: WideTensor[]): HostWork {
  const places = yield* indicesWhere(data.length, (place) => Number(data[place]) !== 0);
  const count = places.length;
  checkShape([shape.length, count], 8);
  const coordinates = new BigInt64Array(shape.length * count);
  for (const [axis, stride] of denseStrides(shape).entries()) {
    yield* inPieces(count, (start, end) => {
      for (let index = start; index < end; index++) {
        coordinates[axis * count + index] = BigInt(Math.floor(places[index] / stride) % shape[axis]);
      }
    });
  }
  return [{ dtype: 'int64', shape: [shape.length, count], data: coordinates }];
}

function* unique([{ shape, data }]: WideTensor[], { sorted }: { sorted?: boolean }): HostWork {
  const width = sizeOf(shape.slice(1));
  const compare = (a: number, b: number): number => {
    for (let lane = 0; lane < width; lane++) {
      const order = ascending(data[a * width + lane], data[b * width + lane]);
      if (order !== 0) return order;
    }
    return 0;
  };
  const rows = yield* sortIndices(yield* listOf(shape[0], (row) => row), compare, 1 + width);
  // A group is a run of equal slices among the sorted rows. The sort is stable, so it starts with its first row.
  const startsGroup = (place: number): boolean => place === 0 || compare(rows[place - 1], rows[place]) !== 0;
  const starts = yield* indicesWhere(rows.length, startsGroup, 1 + width);
  const count = starts.length;
  const byValue = yield* listOf(count, (group) => group);
  const groups = sorted ? byValue : yield* sortIndices(byValue, (a, b) => rows[starts[a]] - rows[starts[b]]);
  const [firsts, sizes, numbers] = [new Int32Array(count), new Int32Array(count), new Int32Array(count)];
  yield* inPieces(count, (start, end) => {
    for (let number = start; number < end; number++) {
      const group = groups[number];
      firsts[number] = rows[starts[group]];
      sizes[number] = (group + 1 < count ? starts[group + 1] : rows.length) - starts[group];
      numbers[group] = number;
    }
  });
  const inverse = new Int32Array(rows.length);
  let group = 0;
  yield* inPieces(rows.length, (start, end) => {
    for (let place = start; place < end; place++) {
      if (group + 1 < count && place === starts[group + 1]) group++;
      inverse[rows[place]] = numbers[group];
    }
  });
  return [firsts, inverse, sizes].map((list) => ({ dtype: 'int64', shape: [list.length], data: list }));
}

export const selectionOperators: Implementations<typeof selectionSignatures> = {
  nonMaxSuppression: onHost(nonMaxSuppression),
  nonZero: onHost(nonZero),
  unique: onHost(unique),
};
