// Operators that read or write at indices. One out of range, a negative one included, reads zeros and writes nothing.
import type { AttributesOf, Operand, Ref } from '@tensel/graph';
import { FAR } from '@tensel/graph/internal';
import { binaryOperationOf, unsupported } from '@tensel/ops/internal';
import { readAs } from '../lenience.ts';
import type { Node, Translators } from '../node.ts';
import { rankOf, withRank } from '../ranks.ts';
import { Binary, Tag } from '../slots.ts';

const sizesOf = (node: Node, x: Ref, { dtype }: Ref): Ref => node.apply('shape', [x], { dtype });

function isWithin(node: Node, indices: Ref, sizes: Ref): Ref {
  return node.and(node.greaterEqual(indices, 0), node.less(indices, sizes));
}

function scalarAxis(node: Node, given: Ref | undefined, fallback = 0): Ref {
  return node.reshape(given ? node.cast(given, 'int64') : [fallback], []);
}

function sizeAlong(node: Node, x: Ref, axis: Ref, indices: Ref): Ref {
  return node.apply('gather', [sizesOf(node, x, indices), axis], { axis: 0 });
}

/** The sizes that the last axis of `indices` holds coordinates in, and whether each set of those is inside. */
function checkCoordinates(node: Node, x: Ref, indices: Ref): [sizes: Ref, isInside: Ref] {
  const sizes = node.slice(sizesOf(node, x, indices), [0], node.apply('shape', [indices], { start: -1 }));
  return [sizes, node.reduce(node.cast(isWithin(node, indices, sizes), 'int32'), [-1], 'min', true)];
}

/** Only ONNX and TorchScript have the operators on single elements, and to both a negative index counts from the end. */
function fromStart(node: Node, indices: Ref, size: Ref): Ref {
  return node.where(node.less(indices, 0), node.add(indices, size), indices);
}

/** Scatters into a tensor that has a spare last slice along the axis, for the updates that are to be dropped. */
function withSpareSlice(node: Node, x: Ref, axis: Operand, scatter: (x: Ref) => Ref): Ref {
  const axes = node.reshape(axis, [1]);
  return node.slice(scatter(node.pad(x, [0, 1], undefined, axes)), [0], [-1], axes);
}

function gather(node: Node, x: Ref, indices?: Ref, given?: Ref): Ref {
  if (!indices) unsupported('Gather from a table in another file');
  const stored = node.optionalAxis();
  const override = stored === undefined ? given : undefined;
  const axis = scalarAxis(node, override, stored);
  const isInside = isWithin(node, indices, sizeAlong(node, x, axis, indices));
  const picked = node.apply('gather', [x, node.where(isInside, indices, 0), override], { axis: stored ?? 0 });
  const laterAxes = node.floorMod(node.sub(-1, axis), node.rank(x));
  const result = node.where(node.fitRank(isInside, node.add(node.rank(indices), laterAxes)), picked, 0);
  return withRank(result, rankOf(picked));
}

/** How a scatter combines values, from the number of a binary operation. A negative one replaces. */
function combiningOf(code: number): AttributesOf<'scatterND'>['operation'] {
  if (code < 0) return 'replace';
  const name = binaryOperationOf(code) ?? code;
  const operations = { ADD: 'sum', MUL: 'product', MAXIMUM: 'max', MINIMUM: 'min' } as const;
  return operations[name as keyof typeof operations] ?? unsupported(`scattering with operation ${name}`);
}

export const gatheringTranslators: Translators = {
  Gather: gather,
  GatherV2: gather,

  GatherElements(node, x, given, axis) {
    const size = sizeAlong(node, x, scalarAxis(node, axis), given);
    const indices = fromStart(node, given, size);
    const isInside = isWithin(node, indices, size);
    return node.where(
      isInside,
      node.apply('gatherElements', [x, node.where(isInside, indices, 0), axis], { axis: 0 }),
      0,
    );
  },

  GatherND(node, given, indices) {
    // The converter has added each batch's offset to its indices, so the batch axes are part of the first indexed one.
    const batchAxes = node.optionalAxis() ?? 0;
    const x = batchAxes > 0 ? node.reshapeLeading(given, batchAxes + 1, [-1]) : given;
    const [, isInside] = checkCoordinates(node, x, indices);
    const picked = node.gatherND(x, node.where(isInside, indices, 0));
    return node.where(node.fitRank(isInside, node.rank(picked)), picked, 0);
  },

  ScatterElements(node, x, given, updates, givenAxis) {
    const operation = combiningOf(node.parameters(Tag.Binary).int(Binary.opType));
    const axis = scalarAxis(node, givenAxis);
    const size = sizeAlong(node, x, axis, given);
    const indices = fromStart(node, given, size);
    const operands = [
      node.where(isWithin(node, indices, size), indices, size),
      readAs(node, updates, node.shape(given)),
      axis,
    ];
    return withSpareSlice(node, x, axis, (target) =>
      node.apply('scatterElements', [target, ...operands], { axis: 0, operation }),
    );
  },

  ScatterNd(node, indices, updates, shape, data) {
    const operation = combiningOf(node.optional(Tag.Binary)?.int(Binary.opType) ?? -1);
    const x = data ? node.expand(data, shape) : node.filled(0, updates.dtype, shape);
    const [sizes, isInside] = checkCoordinates(node, x, indices);
    const spare = node.where(node.apply('positions', [sizes], { axis: 0 }), 0, sizes);
    const sliceShape = node.slice(node.shape(x), node.shape(sizes), [FAR]);
    const expected = node.apply('concat', [node.apply('shape', [indices], { end: -1 }), sliceShape], { axis: 0 });
    const operands = [node.where(isInside, indices, spare), readAs(node, updates, expected)];
    const ref = withSpareSlice(node, x, [0], (target) => node.apply('scatterND', [target, ...operands], { operation }));
    return { ref, layout: node.inputs[1].layout };
  },

  /** The mean of each run of rows that share a number. A number that no row has gives zeros. */
  Segment(node, x, numbers) {
    const indices = node.reshape(numbers, [-1, 1]);
    const count = node.max(node.add(node.reduce(indices, [0], 'max'), 1), 0);
    const sumsOf = (values: Ref): Ref => {
      const shape = node.apply('concat', [count, node.apply('shape', [values], { start: 1, dtype: count.dtype })], {
        axis: 0,
      });
      return node.apply('scatterND', [node.filled(0, x.dtype, shape), indices, values], { operation: 'sum' });
    };
    const sizes = sumsOf(node.filled(1, x.dtype, node.apply('shape', [x], { end: 1 })));
    return node.div(sumsOf(x), node.fitRank(node.max(sizes, 1), node.rank(x)));
  },
};
