import type { Operand, Ref } from '@tensel/graph';
import { FAR, reverseSequences, stack } from '@tensel/graph/internal';
import { choose } from '@tensel/graph/internal/flatbuffers';
import { indicesTo } from '@tensel/ops/internal';
import { moving, type Node, type Result, type Translators } from '../node.ts';
import { Concatenation, MirrorPad, Pack, Reshape, ReverseSequence, Squeeze, StridedSlice } from '../slots.ts';
import { asListWrite } from './list-write.ts';

/** Old files state the shape as an option, in which `[0]` means a scalar, and may have an input that is no vector. */
function newShapeOf(node: Node, given: Ref | undefined): Operand {
  if (given && (!given.constant || given.constant.shape.length === 1)) return given;
  const shape = node.options.ints(Reshape.shape) ?? [];
  return shape.join() === '0' ? [] : shape;
}

function stridedSlice(node: Node, x: Ref, starts: Ref, given: Ref, steps: Ref): Ref {
  const { options } = node;
  const ends = options.flag(StridedSlice.isEndRelative) ? node.add(starts, given) : given;
  const names = ['beginMask', 'endMask', 'ellipsisMask', 'newAxisMask', 'shrinkMask'] as const;
  const masks = Object.fromEntries(names.map((name) => [name, options.int(StridedSlice[name])]));
  const [from, to, by] = [starts, ends, steps].map((list) => node.numbers(list));
  if (!from || !to || !by?.every((step) => step > 0) || masks.ellipsisMask || masks.newAxisMask) {
    return node.apply('maskedSlice', [x, starts, ends, steps], masks);
  }
  // The passes follow shapes and sizes through a plain slice.
  const axes = indicesTo(from.length);
  const has = (mask: number, axis: number): boolean => ((mask >> axis) & 1) === 1;
  const first = from.map((start, axis) => (has(masks.beginMask, axis) ? 0 : start));
  const last = first.map((start, axis) => {
    if (has(masks.shrinkMask, axis)) return start + 1 || FAR;
    return has(masks.endMask, axis) ? FAR : to[axis];
  });
  const dropped = axes.filter((axis) => has(masks.shrinkMask, axis));
  const sliced = node.slice(x, first, last, axes, by);
  return dropped.length > 0 ? node.squeeze(sliced, dropped) : sliced;
}

function slice(node: Node, x: Ref, starts: Ref, sizes: Ref): Ref {
  const [from, counts] = [starts, sizes].map((list) => node.numbers(list));
  const fits = from?.every(
    (start, axis) => counts && start >= 0 && start + Math.abs(counts[axis]) <= (node.sizeAt(0, axis) ?? -1),
  );
  if (!from || !counts || !fits) return node.sliceBySize(x, starts, sizes);
  return node.slice(
    x,
    from,
    from.map((start, axis) => (counts[axis] < 0 ? FAR : start + counts[axis])),
  );
}

/** From a row for each axis to all the amounts before, and then all those after. */
const amountsOf = (node: Node, rows: Ref): Ref => node.reshape(node.transpose(rows), [-1]);

/** Where a convolution may follow, this has the channels second, so that the padding can become that of its windows. */
function pad(node: Node, x: Ref, rows: Ref, fill?: Ref): Result {
  const amounts = node.numbers(rows);
  if (amounts?.length !== 8) return node.pad(x, amountsOf(node, rows), fill);
  const reordered = [0, 1].flatMap((side) => [0, 3, 1, 2].map((axis) => amounts[2 * axis + side]));
  return node.fromPlanes(node.pad(node.planes(), reordered, fill));
}

function split(node: Node, x: Ref, axis: Ref, sizes?: Ref): Ref[] {
  const attributes = { axis: node.axisIn(axis), count: node.op.outputs.length };
  const hasRest = sizes && !node.numbers(sizes)?.every((size) => size >= 0);
  return node.applyAll(hasRest ? 'cut' : 'split', [x, sizes], attributes);
}

export const movingTranslators: Translators = {
  BROADCAST_TO: moving((node, x, shape) => node.expand(x, shape)),
  EXPAND_DIMS: moving((node, x, axis) => node.unsqueeze(x, axis)),
  MIRROR_PAD: moving((node, x, rows) => {
    const mode = choose('MIRROR_PAD with mode', node.options.byte(MirrorPad.mode), ['reflect', 'symmetric']);
    return node.apply('pad', [x, amountsOf(node, rows)], { mode });
  }),
  RESHAPE: moving((node, x, shape) => node.reshape(x, newShapeOf(node, shape))),
  REVERSE_SEQUENCE: moving((node, x, lengths) =>
    reverseSequences(
      node,
      x,
      lengths,
      node.options.int(ReverseSequence.batchAxis),
      node.options.int(ReverseSequence.timeAxis),
    ),
  ),
  REVERSE_V2: moving((node, x, axes) => {
    const list = node.numbers(axes) ?? node.refuse('axes that are computed');
    const [starts, ends] = [-1, -FAR].map((bound) => list.map(() => bound));
    return node.slice(x, starts, ends, list, starts);
  }),
  SLICE: moving(slice),
  SPLIT: moving((node, axis, x) => split(node, x, axis)),
  SPLIT_V: moving((node, x, sizes, axis) => split(node, x, axis, sizes)),
  SQUEEZE: moving((node, x) => {
    const axes = node.options.ints(Squeeze.axes);
    return node.squeeze(x, axes?.length ? [...new Set(axes)] : undefined);
  }),
  STRIDED_SLICE: moving(stridedSlice),
  TILE: moving((node, x, repeats) => node.tile(x, repeats)),
  TRANSPOSE: moving((node, x, order) => node.transpose(x, order)),
  UNPACK: moving((node, x) => node.op.outputs.map((_, index) => node.pick(x, index, node.options.int(Pack.axis)))),
};

export const shapingTranslators: Translators = {
  BROADCAST_ARGS(node, a, b) {
    const shapeOfBoth = node.shape(node.expand(node.filled(0, 'bool', a), b));
    return node.cast(shapeOfBoth, node.outputType());
  },
  CONCATENATION(node) {
    const parts = node.allValues().map((value) => node.real(value));
    const axis = node.options.int(Concatenation.axis);
    const joined = (axis === 0 && asListWrite(node, parts)) || node.apply('concat', parts, { axis });
    return node.activate(joined, Concatenation.activation);
  },
  FILL: (node, shape, value) => node.expand(value, shape),
  PACK: (node, ...parts) => stack(node, parts, node.options.int(Pack.axis)),
  PAD: pad,
  PADV2: pad,
  RANDOM_STANDARD_NORMAL: (node, shape) => node.apply('random', [shape], { distribution: 'normal' }),
  RANDOM_UNIFORM: (node, shape) => node.apply('random', [shape], { distribution: 'uniform' }),
  RANGE: (node, start, limit, step) => node.range(start, limit, step),
  RANK: (node) => node.apply('rank', [node.value(0).ref], { dtype: 'int32' }),
  SHAPE: (node) => node.apply('shape', [node.value(0).ref], { dtype: node.outputType() }),
  ZEROS_LIKE: (node, x) => node.filled(0, x.dtype, node.shape(node.value(0).ref)),
};
