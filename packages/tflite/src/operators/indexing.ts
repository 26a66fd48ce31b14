import type { Ref } from '@tensel/graph';
import { diagonalsOf, FAR, oneHot, stack } from '@tensel/graph/internal';
import { indicesTo, invalidModel, isFloat, rangeOf } from '@tensel/ops/internal';
import { moving, type Node, type Translator, type Translators } from '../node.ts';
import { Gather, OneHot } from '../slots.ts';

type Operation = 'sum' | 'product' | 'max' | 'min';

const LARGEST_FLOAT = (2 - 2 ** -23) * 2 ** 127;

function gather(node: Node, x: Ref, indices: Ref): Ref {
  const [axis, given] = [Gather.axis, Gather.batchAxes].map((slot) => node.options.int(slot));
  if (given === 0) return node.apply('gather', [x, indices], { axis });
  const [dataRank, rank] = [node.rankOf(0), node.rankOf(1)];
  const batchAxes = given < 0 ? given + rank : given;
  const along = axis < 0 ? axis + dataRank : axis;
  if (!(batchAxes >= 0 && batchAxes <= along && along < dataRank))
    invalidModel(`axis ${axis} does not follow ${given} batch axes`);
  const picked = node.apply('gatherND', [node.moveAxis(x, along, batchAxes), node.unsqueeze(indices, [-1])], {
    batchAxes,
  });
  // The axes between the batch's and the picked one go back before those of the indices.
  return indicesTo(along - batchAxes).reduce(
    (result, index) => node.moveAxis(result, rank + index, batchAxes + index),
    picked,
  );
}

/** The start is moved so that the update fits. It stays a run-time number, so one plan serves every place. */
function updateSlice(node: Node, x: Ref, update: Ref, starts: Ref): Ref {
  const [shape, sizes] = [x, update].map((each) => node.apply('shape', [each], { dtype: 'int32' }));
  const corner = node.clip(node.cast(starts, 'int32'), 0, node.sub(shape, sizes));
  const coordinates = indicesTo(node.rankOf(0)).map((axis) =>
    node.expand(node.cast(node.apply('positions', [update], { axis }), 'int32'), sizes),
  );
  return node.scatterND(x, node.add(stack(node, coordinates, -1), corner), update);
}

function setDiagonal(node: Node, matrices: Ref, diagonal: Ref): Ref {
  const isOnIt = node.equal(diagonalsOf(node, matrices, 'int32'), 0);
  const rows = node.apply('positions', [matrices], { axis: -2 });
  const places = node.smaller(rows, node.sub(node.pick(node.shape(diagonal), -1, 0), 1));
  return node.where(isOnIt, node.apply('gather', [diagonal, places], { axis: -1 }), matrices);
}

/** What a segment without rows gives. */
function startOf(operation: Operation, { dtype }: Ref): number {
  const [lowest, highest] = isFloat(dtype) ? [-LARGEST_FLOAT, LARGEST_FLOAT] : rangeOf(dtype);
  return Number({ sum: 0, product: 1, max: lowest, min: highest }[operation]);
}

/** Rows with a negative number go to a spare segment, which is then dropped. */
function combineSegments(node: Node, x: Ref, segments: Ref, count: Ref, operation: Operation): Ref {
  const spare = node.reshape(node.cast(count, 'int64'), [1]);
  const rest = node.slice(node.shape(x), node.reshape(node.rank(segments), [1]), [FAR]);
  const start = node.expand(node.scalar(startOf(operation, x), x.dtype), node.join(node.add(spare, 1), rest));
  const places = node.unsqueeze(node.cast(segments, 'int64'), [-1]);
  const all = node.apply('scatterND', [start, node.where(node.less(places, 0), spare, places), x], { operation });
  return node.slice(all, [0], [-1]);
}

const unsortedSegments =
  (operation: Operation): Translator =>
  (node, x, segments, count) =>
    combineSegments(node, x, segments, count, operation);

export const indexingTranslators: Translators = {
  DYNAMIC_UPDATE_SLICE: moving(updateSlice),
  EMBEDDING_LOOKUP: (node, indices) => node.apply('gather', [node.weights(1), indices], { axis: 0 }),
  GATHER(node, x, indices) {
    const isWidened = node.outputType() !== node.value(0).ref.dtype;
    return isWidened ? gather(node, x, indices) : node.stored(gather(node, node.value(0).ref, indices));
  },
  GATHER_ND: moving((node, x, indices) => node.gatherND(x, indices)),
  MATRIX_DIAG(node, x) {
    const shape = node.shape(x);
    return setDiagonal(node, node.filled(0, x.dtype, node.join(shape, node.slice(shape, [-1], [FAR]))), x);
  },
  MATRIX_SET_DIAG: setDiagonal,
  ONE_HOT: (node, indices, depth, on, off) =>
    oneHot(node, [indices, node.cast(depth, indices.dtype), off, on], node.options.int(OneHot.axis)),
  /** Updates to one place add up. */
  SCATTER_ND: (node, indices, updates, shape) =>
    node.apply('scatterND', [node.filled(0, updates.dtype, shape), indices, updates], {
      operation: updates.dtype === 'bool' ? 'max' : 'sum',
    }),
  SEGMENT_SUM: (node, x, segments) =>
    combineSegments(node, x, segments, node.add(node.reduce(segments, undefined, 'max'), 1), 'sum'),
  SPARSE_TO_DENSE(node, indices, shape, values, fill) {
    const rows = node.reshape(indices, node.join([-1], node.shape(shape)));
    return node.scatterND(node.expand(fill, shape), rows, node.expand(values, node.apply('shape', [rows], { end: 1 })));
  },
  UNIQUE(node, x) {
    const [firsts, inverse] = node.applyAll('unique', [x]);
    return [node.apply('gather', [x, firsts], { axis: 0 }), inverse];
  },
  UNSORTED_SEGMENT_MAX: unsortedSegments('max'),
  UNSORTED_SEGMENT_MIN: unsortedSegments('min'),
  UNSORTED_SEGMENT_PROD: unsortedSegments('product'),
  UNSORTED_SEGMENT_SUM: unsortedSegments('sum'),
  WHERE: (node, x) => node.transpose(node.nonZero(x)),
};
