// The ends of single-shot detectors: their prior boxes, and the choice among the boxes that they predict.

import { sliceAxis, type Work } from '@tensel/ir/internal';
import { checkShape, formatShape, invalidInput, sizeOf, type WideTensor } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { channelsFirst } from '../conv.ts';
import { expectRank } from '../layout.ts';
import type { Implementations } from '../operator.ts';
import { positionsAlong } from '../positions.ts';
import { samplePoints } from './grid-sample.ts';
import { listOf, sortIndices } from './index-lists.ts';
import { type HostWork, onHost } from './on-host.ts';
import { inPieces } from './pieces.ts';
import { type Box, type Candidates, suppress } from './selection.ts';
import type { Anchoring, Choosing, Cropping, detectionSignatures, Priors } from './signatures/detection.ts';

function priorBoxes(plan: Lowering, [map, image]: TensorView[], priors: Priors): TensorView {
  const { boxes, variances, offset, clip } = priors;
  expectRank(map, 4, 4);
  const cells = [map.shape[3], map.shape[2]];
  const sizes = priors.imageSize.map((size, axis) => (size > 0 ? size : image.shape[3 - axis]));
  const steps = priors.steps.map((step, axis) => (step > 0 ? step : sizes[axis] / cells[axis]));
  const length = 4 * boxes.length * sizeOf(cells);
  checkShape([2, length], 4);
  const data = new Float32Array(2 * length).map((_, place) => {
    if (place >= length) return variances[place % 4];
    const axis = place % 2;
    const cell = Math.floor(place / 4 / boxes.length);
    const centre = ((axis === 0 ? cell % cells[0] : Math.floor(cell / cells[0])) + offset) * steps[axis];
    const corner = (centre + boxes[(place >> 2) % boxes.length][axis] * (place % 4 < 2 ? -0.5 : 0.5)) / sizes[axis];
    return clip ? Math.min(Math.max(corner, 0), 1) : corner;
  });
  return plan.constant({ dtype: 'float32', shape: [1, 2, length, 1], data });
}

/** Moves a box, given as its centre and then its size, by offsets in the same order. */
function moveBox(prior: ArrayLike<number>, offsetAt: (index: number) => number): Box {
  const [a, b] = [0, 1].map((axis) => prior[axis] + offsetAt(axis) * prior[2 + axis]);
  const [halfA, halfB] = [2, 3].map((index) => (Math.exp(offsetAt(index)) * prior[index]) / 2);
  return [a - halfA, b - halfB, a + halfA, b + halfB];
}

function floatsOf({ shape, data }: WideTensor, length: number, label: string): Float32Array {
  if (data.length < length)
    invalidInput(`the ${label} have shape ${formatShape(shape)}, too small for ${length} values`);
  return data as Float32Array;
}

interface Detection {
  box: Box;
  kind: number;
  score: number;
}

/** The best first, and equal ones in their order. */
function* bestOf(found: readonly Detection[], limit: number): Work<Detection[]> {
  const places = yield* listOf(found.length, (place) => place);
  const order = (yield* sortIndices(places, (a, b) => found[b].score - found[a].score)).subarray(0, limit);
  const best: Detection[] = [];
  yield* inPieces(order.length, (start, end) => {
    for (let place = start; place < end; place++) best.push(found[order[place]]);
  });
  return best;
}

function* detectByClass(inputs: WideTensor[], choosing: Choosing & { minObjectness: number }): HostWork {
  const { classes, limit, minObjectness } = choosing;
  const count = Math.floor(inputs[2].data.length / 8);
  const { shape, data } = inputs[0];
  if (shape[0] > 1 && data.length > 4 * count)
    invalidInput(`offsets of shape ${formatShape(shape)} are not one image's`);
  const [offsets, scores, priors, objectness, firstOffsets] = inputs.map((input, index) =>
    floatsOf(input, count * [4, classes, 8, 2, 4][index], `values of input ${index}`),
  );
  const move = ([left, top, right, bottom]: Iterable<number>, by: Float32Array, prior: number): Box =>
    moveBox(
      [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top],
      (index) => by[4 * prior + index] * priors[4 * (count + prior) + index],
    );
  // RefineDet scores a prior as 0 if it is unlikely to hold an object.
  const isRefined = firstOffsets && classes > 1;
  const objectScores = isRefined ? new Float32Array(count * classes) : scores;
  const copyObjects = (start: number, end: number): void => {
    for (let prior = start; prior < end; prior++) {
      if (objectness[2 * prior + 1] < minObjectness) continue;
      objectScores.set(scores.subarray(prior * classes, (prior + 1) * classes), prior * classes);
    }
  };
  if (isRefined) yield* inPieces(count, copyObjects, classes);
  const found: Detection[] = [];
  for (let kind = 1; kind < classes && count > 0; kind++) {
    const boxOf = (prior: number): Box => {
      const box = priors.subarray(4 * prior);
      return move(firstOffsets ? move(box, firstOffsets, prior) : box, offsets, prior);
    };
    const candidates = { count, boxOf, scores: objectScores.subarray(kind), stride: classes };
    for (const { score, box } of yield* suppress(candidates, choosing)) found.push({ box, kind, score });
  }
  const best = yield* bestOf(found, limit);
  const rows = new Float32Array(6 * best.length);
  yield* inPieces(best.length, (start, end) => {
    for (let row = start; row < end; row++) rows.set([best[row].kind, best[row].score, ...best[row].box], 6 * row);
  });
  return [{ dtype: 'float32', shape: [1, 1, best.length, 6], data: rows }];
}

/** In `anchors`, the scores of each one's other classes follow that of its first. */
function* chooseByBestClass(anchors: Candidates, anchoring: Anchoring): Work<Detection[]> {
  const { count, scores, stride } = anchors;
  const { classes, classesPerBox } = anchoring;
  const scoreOf = (anchor: number, kind: number): number => scores[anchor * stride + kind];
  const bestScores = new Float32Array(count);
  const findBestScores = (start: number, end: number): void => {
    for (let anchor = start; anchor < end; anchor++) {
      let best = -Infinity;
      for (let kind = 0; kind < classes; kind++) best = Math.max(best, scoreOf(anchor, kind));
      bestScores[anchor] = best;
    }
  };
  yield* inPieces(count, findBestScores, classes);
  const found: Detection[] = [];
  for (const { index, box } of yield* suppress({ ...anchors, scores: bestScores, stride: 1 }, anchoring)) {
    const all = yield* listOf(classes, (kind) => kind);
    const kinds = yield* sortIndices(all, (a, b) => scoreOf(index, b) - scoreOf(index, a));
    for (const kind of kinds.subarray(0, classesPerBox)) found.push({ box, kind, score: scoreOf(index, kind) });
  }
  return found;
}

function* chooseWithinClasses(anchors: Candidates, anchoring: Anchoring): Work<Detection[]> {
  const { classes, limit, limitPerClass = limit } = anchoring;
  const bounds = { ...anchoring, limit: Math.min(limit, limitPerClass) };
  const found: Detection[] = [];
  for (let kind = 0; kind < classes && anchors.count > 0; kind++) {
    const candidates = { ...anchors, scores: anchors.scores.subarray(kind) };
    for (const { score, box } of yield* suppress(candidates, bounds)) found.push({ box, kind, score });
  }
  return yield* bestOf(found, limit);
}

function* detectByAnchor([encodings, predictions, given]: WideTensor[], anchoring: Anchoring): HostWork {
  const { classes, classesPerBox, limit, scales } = anchoring;
  const [batch, count, width] = encodings.shape;
  const columns = predictions.shape[2];
  if (batch !== 1 || !(width >= 4 && columns >= classes && classes > 0)) {
    invalidInput(`shapes ${formatShape(encodings.shape)} and ${formatShape(predictions.shape)} are not one image's`);
  }
  const length = limit * classesPerBox;
  checkShape([length, 4], 4);
  const [anchors, scores] = [floatsOf(given, 4 * count, 'anchors'), floatsOf(predictions, count * columns, 'scores')];
  const boxOf = (anchor: number): Box =>
    moveBox(
      anchors.subarray(4 * anchor),
      (index) => (encodings.data[anchor * width + index] as number) / scales[index],
    );
  // The background's columns come first.
  const candidates = { count, boxOf, scores: scores.subarray(columns - classes), stride: columns };
  const choose = anchoring.limitPerClass === undefined ? chooseByBestClass : chooseWithinClasses;
  const results = [[1, length, 4], [1, length], [1, length], [1]].map((shape) => ({
    dtype: 'float32' as const,
    shape,
    data: new Float32Array(sizeOf(shape)),
  }));
  const [keptBoxes, keptClasses, keptScores, total] = results.map(({ data }) => data);
  const chosen = (yield* choose(candidates, anchoring)).slice(0, length);
  total[0] = chosen.length;
  yield* inPieces(chosen.length, (start, end) => {
    for (let row = start; row < end; row++) {
      const { box, kind, score } = chosen[row];
      keptBoxes.set(box, 4 * row);
      keptClasses[row] = kind;
      keptScores[row] = score;
    }
  });
  return results;
}

function cropAndResize(
  plan: Lowering,
  [x, boxes, images, given]: TensorView[],
  { filter, extrapolation }: Cropping,
): TensorView {
  expectRank(x, 4, 4);
  expectRank(boxes, 2, 2, 'the tensor of boxes');
  const perBox = (value: TensorView): TensorView => plan.reshape(value, [boxes.shape[0], 1, 1]);
  const sizes = plan.numbers(given);
  checkShape([boxes.shape[0], ...sizes, x.shape[3]], 4);
  const number = (value: number): TensorView => plan.filled('float32', [], value);
  const positions = [0, 1].map((axis) => {
    const [start, end] = [axis, axis + 2].map((column) => perBox(sliceAxis(boxes, 1, column, 1)));
    const last = number(x.shape[1 + axis] - 1);
    if (sizes[axis] === 1) return plan.map('mul', plan.map('mul', plan.map('add', start, end), 0.5), last);
    const step = plan.map('div', plan.map('mul', plan.map('sub', end, start), last), number(sizes[axis] - 1));
    const places = plan.cast(positionsAlong(plan, sizes, axis), 'float32');
    return plan.map('add', plan.map('mul', start, last), plan.map('mul', places, step));
  });
  const [outsideY, outsideX] = positions.map((at, axis) =>
    plan.map('or', plan.map('less', at, 0), plan.map('greater', at, number(x.shape[1 + axis] - 1))),
  );
  const taken = filter === 'nearest' ? positions.map((at) => plan.map('roundAway', at)) : positions;
  const planes = channelsFirst(plan.cast(x, 'float32'));
  const crops = samplePoints(plan, planes, perBox(images), taken, { filter, addressing: 'clamp-to-edge' });
  const isOutside = plan.map('or', outsideY, outsideX);
  return plan.map('where', plan.reshape(isOutside, [...isOutside.shape, 1]), extrapolation, crops);
}

export const detectionOperators: Implementations<typeof detectionSignatures> = {
  priorBoxes: { lower: priorBoxes },
  detectByClass: onHost(detectByClass),
  detectByAnchor: onHost(detectByAnchor),
  cropAndResize: { staticInputs: [3], lower: cropAndResize },
};
