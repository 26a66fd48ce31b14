// Slices as TensorFlow and Caffe state them: by masks, by sizes and by cuts.

import { copyStep, sliceAxis } from '@tensel/ir/internal';
import {
  formatShape,
  indicesTo,
  invalidInput,
  resolveAxis,
  sameShape,
  sizeOf,
  unsupported,
} from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { type Fields, integer, optional } from './attributes.ts';
import { gather, scatter } from './indexing.ts';
import { padAxis } from './joining.ts';
import { sliceRange } from './layout.ts';
import { operator, resultsOf } from './operator.ts';

/** Bit `i` of a mask speaks of entry `i` of the bounds. */
const maskRules = {
  /** The start, or the end, is left open. */
  beginMask: optional(integer),
  endMask: optional(integer),
  /** The entry stands for all the axes that no other entry takes. */
  ellipsisMask: optional(integer),
  /** The entry adds an axis of size 1. */
  newAxisMask: optional(integer),
  /** The entry picks one index and drops its axis. */
  shrinkMask: optional(integer),
};
export type Masks = Fields<typeof maskRules>;

function maskedView(plan: Lowering, x: TensorView, bounds: TensorView[], masks: Masks): TensorView {
  const [starts, ends, steps] = bounds.map((value) => value && plan.numbers(value));
  if (ends.length !== starts.length) invalidInput('the starts and ends of a slice differ in length');
  const has = (mask: keyof Masks, entry: number): boolean => (((masks[mask] ?? 0) >> entry) & 1) === 1;
  const taking = starts.filter((_, entry) => !has('ellipsisMask', entry) && !has('newAxisMask', entry)).length;
  if (taking > x.shape.length) invalidInput(`${taking} bounds do not fit shape ${formatShape(x.shape)}`);
  let axis = 0;
  return starts.reduce((value, start, entry) => {
    if (has('ellipsisMask', entry)) {
      axis += x.shape.length - taking;
      return value;
    }
    if (has('newAxisMask', entry)) return plan.reshape(value, value.shape.toSpliced(axis++, 0, 1));
    const along = resolveAxis(axis, value.shape.length);
    const isOpen = has('beginMask', entry);
    if (has('shrinkMask', entry)) return gather(plan, value, plan.filled('int32', [], isOpen ? 0 : start), along);
    axis++;
    const step = steps?.[entry] ?? 1;
    const far = step * Infinity;
    return sliceRange(value, along, isOpen ? -far : start, has('endMask', entry) ? far : ends[entry], step);
  }, x);
}

function maskedSlice(plan: Lowering, [x, starts, ends, steps, update]: TensorView[], masks: Masks): TensorView {
  if (!update) return maskedView(plan, x, [starts, ends, steps], masks);
  const result = plan.allocate(x.dtype, x.shape);
  const target = maskedView(plan, result, [starts, ends, steps], masks);
  plan.emit(copyStep(x, result), copyStep(plan.cast(update, x.dtype), target));
  return result;
}

/** A size of -1 takes the rest of the axis. */
function take(x: TensorView, axis: number, start: number, size: number): TensorView {
  const length = x.shape[axis];
  const first = start < 0 ? start + length : start;
  const count = size === -1 ? length - first : size;
  if (!(first >= 0 && count >= 0 && first + count <= length)) {
    invalidInput(`axis ${axis} of shape ${formatShape(x.shape)} has no ${size} elements from ${start} on`);
  }
  return sliceAxis(x, axis, first, count);
}

function sliceBySize(plan: Lowering, [x, ...bounds]: TensorView[], { axis = 0 }: { axis?: number }): TensorView {
  const [starts, sizes] = bounds.map((value) => plan.numbers(value));
  const first = resolveAxis(axis, x.shape.length);
  return indicesTo(x.shape.length - first).reduce(
    (value, index) => take(value, first + index, starts[starts.length === 1 ? 0 : index], sizes[index]),
    x,
  );
}

const cuttingRules = {
  axis: integer,
  count: integer,
  /** Without sizes: the size of each part, but for a shorter last one. */
  size: optional(integer),
  /** Without either: into how many equal parts the axis goes. Default: `count`. */
  parts: optional(integer),
};
export type Cutting = Fields<typeof cuttingRules>;

function cut(plan: Lowering, [x, given]: TensorView[], { axis, count, size, parts = count }: Cutting): TensorView[] {
  const along = resolveAxis(axis, x.shape.length);
  const length = x.shape[along];
  const even = size ?? Math.floor(length / parts);
  const sizes = given ? plan.numbers(given) : indicesTo(count).map((part) => Math.min(even, length - part * even));
  const rest = sizes.reduce((left, each) => left - Math.max(0, each), length);
  let end = 0;
  return indicesTo(count).map((part) => {
    const piece = take(x, along, end, sizes[part] === -1 ? rest : sizes[part]);
    end += piece.shape[along];
    return piece;
  });
}

function storeSlices(plan: Lowering, [array, indices, values]: TensorView[]): TensorView {
  const element = values.shape.slice(1);
  const places = plan.reshape(indices, [sizeOf(indices.shape)]);
  let needed = 0;
  for (const index of plan.read(places).data) needed = Math.max(needed, Number(index) + 1);
  const stored = sizeOf(array.shape) > 0 ? array : plan.filled(values.dtype, [array.shape[0], ...element], 0);
  if (!sameShape(stored.shape.slice(1), element)) unsupported('an array of tensors that differ in shape');
  const grown = padAxis(plan, stored, 0, 0, Math.max(0, needed - array.shape[0]));
  return scatter(plan, grown, places, element, values);
}

export const slicingOperators = {
  /** Inputs: a stack of tensors, indices, and tensors to put there. It grows to fit; if empty, to their shape. */
  storeSlices: operator({ required: 3, dtypes: ([, , values]) => [values], staticInputs: [1], lower: storeSlices }),
  /** Inputs: the tensor, starts, ends, and optionally steps. With a fifth, gives the tensor with that in the slice. */
  maskedSlice: operator({ required: 3, attributes: maskRules, staticInputs: [1, 2, 3], lower: maskedSlice }),
  /** Inputs: the tensor, and starts and sizes for the axes from `axis` on. One start serves them all. */
  sliceBySize: operator({
    required: 3,
    attributes: { axis: optional(integer) },
    staticInputs: [1, 2],
    lower: sliceBySize,
  }),
  /** The first `count` parts of a split. Inputs: the tensor, and optionally sizes, of which one may be -1. */
  cut: operator({
    required: 1,
    attributes: cuttingRules,
    dtypes: ([dtype], { count }) => resultsOf(dtype, count),
    staticInputs: [1],
    lower: cut,
  }),
};
