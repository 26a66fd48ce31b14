// The ends of single-shot detectors: their prior boxes, and the choice among the boxes that they predict.

import { sliceAxis } from '@tensel/ir/internal';
import {
  checkShape,
  formatShape,
  indicesTo,
  invalidInput,
  sizeOf,
  type WideTensor,
  wideTensor,
} from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { channelsFirst } from '../conv.ts';
import { expectRank } from '../layout.ts';
import type { Implementations } from '../operator.ts';
import { positionsAlong } from '../positions.ts';
import { samplePoints } from './grid-sample.ts';
import { type Box, suppress } from './selection.ts';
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

function detectByClass(inputs: WideTensor[], choosing: Choosing & { minObjectness: number }): WideTensor[] {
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
  const found: number[][] = [];
  for (let kind = 1; kind < classes && count > 0; kind++) {
    const scoreOf = (prior: number): number =>
      firstOffsets && objectness[2 * prior + 1] < minObjectness ? 0 : scores[prior * classes + kind];
    const boxOf = (prior: number): Box => {
      const box = priors.subarray(4 * prior);
      return move(firstOffsets ? move(box, firstOffsets, prior) : box, offsets, prior);
    };
    for (const { index, box } of suppress({ count, boxOf, scoreOf }, choosing))
      found.push([kind, scoreOf(index), ...box]);
  }
  const best = found.sort((a, b) => b[1] - a[1]).slice(0, limit);
  return [wideTensor('float32', [1, 1, best.length, 6], best.flat())];
}

interface Anchors {
  count: number;
  boxOf: (anchor: number) => Box;
  scoreOf: (anchor: number, kind: number) => number;
}

interface Detection {
  box: Box;
  kind: number;
  score: number;
}

function chooseByBestClass({ count, boxOf, scoreOf }: Anchors, anchoring: Anchoring): Detection[] {
  const { classes, classesPerBox } = anchoring;
  const bestScores = new Float32Array(count).map((_, anchor) => {
    let best = -Infinity;
    for (let kind = 0; kind < classes; kind++) best = Math.max(best, scoreOf(anchor, kind));
    return best;
  });
  return suppress({ count, boxOf, scoreOf: (anchor) => bestScores[anchor] }, anchoring).flatMap(({ index, box }) => {
    const all = indicesTo(classes).map((kind) => ({ box, kind, score: scoreOf(index, kind) }));
    return all.sort((a, b) => b.score - a.score).slice(0, classesPerBox);
  });
}

function chooseWithinClasses({ count, boxOf, scoreOf }: Anchors, anchoring: Anchoring): Detection[] {
  const { classes, limit, limitPerClass = limit } = anchoring;
  const bounds = { ...anchoring, limit: Math.min(limit, limitPerClass) };
  const found = indicesTo(classes).flatMap((kind) =>
    suppress({ count, boxOf, scoreOf: (anchor) => scoreOf(anchor, kind) }, bounds).map(({ index, box }) => ({
      box,
      kind,
      score: scoreOf(index, kind),
    })),
  );
  return found.sort((a, b) => b.score - a.score).slice(0, limit);
}

function detectByAnchor([encodings, predictions, given]: WideTensor[], anchoring: Anchoring): WideTensor[] {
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
  const scoreOf = (anchor: number, kind: number): number => scores[(anchor + 1) * columns - classes + kind];
  const choose = anchoring.limitPerClass === undefined ? chooseByBestClass : chooseWithinClasses;
  const results = [[1, length, 4], [1, length], [1, length], [1]].map((shape) => ({
    dtype: 'float32' as const,
    shape,
    data: new Float32Array(sizeOf(shape)),
  }));
  const [keptBoxes, keptClasses, keptScores, total] = results.map(({ data }) => data);
  for (const { box, kind, score } of choose({ count, boxOf, scoreOf }, anchoring).slice(0, length)) {
    const row = total[0]++;
    keptBoxes.set(box, 4 * row);
    keptClasses[row] = kind;
    keptScores[row] = score;
  }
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
  detectByClass: { run: detectByClass },
  detectByAnchor: { run: detectByAnchor },
  cropAndResize: { staticInputs: [3], lower: cropAndResize },
};
