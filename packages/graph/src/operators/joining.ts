// Operators that put tensors together or take them apart.

import { copyStep, indexOutOfRange, sliceAxis } from '@tensel/ir/internal';
import { formatShape, indicesTo, invalidInput, resolveAxis, sameShape, sizeOf } from '@tensel/ops/internal';
import { addressIndex, addressRuns, type PeriodicAddressing, periodOf } from '@tensel/sampler/internal';
import { type Lowering, preferredOrder, type TensorView } from '../plan/lowering.ts';
import { boolean, choice, flag, integer, omissible, optional, type ValueOf } from './attributes.ts';
import { gather } from './indexing.ts';
import { expand, resolveAxes } from './layout.ts';
import { operator, resultsOf } from './operator.ts';

export function concat(plan: Lowering, values: readonly TensorView[], axis: number): TensorView {
  // Exporters join empty placeholders of any shape.
  const filled = values.filter((value) => sizeOf(value.shape) > 0);
  const parts = filled.length > 0 ? filled : values;
  const [first] = parts;
  if (parts.length === 1) return first;
  const along = resolveAxis(axis, first.shape.length);
  for (const { shape, storage, dtype } of parts) {
    if (!sameShape(shape.toSpliced(along, 1), first.shape.toSpliced(along, 1)) || shape.length !== first.shape.length) {
      invalidInput(`shapes ${formatShape(first.shape)} and ${formatShape(shape)} cannot be joined along axis ${axis}`);
    }
    if (storage.type !== first.storage.type) invalidInput(`${first.dtype} and ${dtype} cannot be joined`);
  }
  const total = parts.reduce((sum, part) => sum + part.shape[along], 0);
  const result = plan.allocate(first.dtype, first.shape.with(along, total), preferredOrder(parts));
  let end = 0;
  plan.emitAll(
    parts.map((part) => {
      const start = end;
      end += part.shape[along];
      return copyStep(part, sliceAxis(result, along, start, part.shape[along]));
    }),
  );
  return result;
}

export function split(value: TensorView, axis: number, sizes: readonly number[]): TensorView[] {
  if (sizes.some((size) => size < 0) || sizes.reduce((sum, size) => sum + size, 0) !== value.shape[axis]) {
    invalidInput(`an axis of size ${value.shape[axis]} does not split into ${formatShape(sizes)}`);
  }
  let end = 0;
  return sizes.map((size) => {
    end += size;
    return sliceAxis(value, axis, end - size, size);
  });
}

const padMode = choice('constant', 'edge', 'reflect', 'symmetric', 'wrap');
export type PadMode = ValueOf<typeof padMode>;

const ADDRESSING = { edge: 'clamp-to-edge', reflect: 'reflect', symmetric: 'mirrored-repeat', wrap: 'repeat' } as const;

/** Up to this length, one gather by a table is quicker than a copy for each run. */
const LONGEST_GATHERED_AXIS = 2 ** 14;

function repeatAlong(plan: Lowering, value: TensorView, axis: number, times: number): TensorView {
  const { shape } = value;
  const repeated = expand(plan.reshape(value, shape.toSpliced(axis, 0, 1)), shape.toSpliced(axis, 0, times));
  return plan.reshape(repeated, shape.with(axis, times * shape[axis]));
}

/** What lies at `count` indices from `first` on, all past one end of the axis, as a few views to be joined. */
function beyondEdge(
  plan: Lowering,
  value: TensorView,
  axis: number,
  first: number,
  count: number,
  addressing: PeriodicAddressing | 'clamp-to-edge',
): TensorView[] {
  const size = value.shape[axis];
  if (addressing === 'clamp-to-edge') {
    const edge = sliceAxis(value, axis, addressIndex(first, size, addressing), 1);
    return [expand(edge, value.shape.with(axis, count))];
  }
  const viewsOf = (length: number): TensorView[] =>
    addressRuns(first, length, size, addressing).map((run) => sliceAxis(value, axis, run.start, run.count, run.step));
  const period = periodOf(size, addressing);
  const periods = Math.floor(count / period);
  if (periods < 2) return viewsOf(count);
  return [repeatAlong(plan, concat(plan, viewsOf(period), axis), axis, periods), ...viewsOf(count % period)];
}

/** Negative amounts crop. `fill` is a number, a scalar, or the mode that picks what to repeat. */
export function padAxis(
  plan: Lowering,
  value: TensorView,
  axis: number,
  before: number,
  after: number,
  fill: number | TensorView | Exclude<PadMode, 'constant'> = 0,
): TensorView {
  const total = value.shape[axis] + before + after;
  if (total < 0)
    invalidInput(`padding of ${before} and ${after} removes more than an axis of size ${value.shape[axis]} has`);
  const size = Math.max(0, value.shape[axis] + Math.min(before, 0) + Math.min(after, 0));
  const kept = sliceAxis(value, axis, Math.max(-before, 0), size);
  if (size === total) return kept;
  const lead = Math.min(Math.max(before, 0), total);
  const scalar = typeof fill === 'object' ? fill : plan.filled(value.dtype, [], typeof fill === 'number' ? fill : 0);
  const border = (count: number): TensorView => expand(scalar, value.shape.with(axis, count));
  if (typeof fill !== 'string') return concat(plan, [border(lead), kept, border(total - size - lead)], axis);
  if (size === 0) invalidInput(`an empty axis cannot be padded in ${fill} mode`);
  if (sizeOf(border(total).shape) === 0) return border(total);
  const addressing = ADDRESSING[fill];
  if (total > LONGEST_GATHERED_AXIS) {
    const leading = beyondEdge(plan, kept, axis, -lead, lead, addressing);
    const trailing = beyondEdge(plan, kept, axis, size, total - size - lead, addressing);
    return concat(plan, [...leading, kept, ...trailing], axis);
  }
  const sources = indicesTo(total).map((index) => addressIndex(index - lead, size, addressing));
  return gather(plan, kept, plan.vector('int32', sources), axis);
}

function pad(
  plan: Lowering,
  [x, amounts, value, axes]: TensorView[],
  { mode = 'constant' }: { mode?: PadMode },
): TensorView {
  const rank = x.shape.length;
  const padded = axes ? resolveAxes(plan.numbers(axes), rank) : indicesTo(rank);
  const pads = plan.numbers(amounts);
  if (pads.length !== 2 * padded.length)
    invalidInput(`padding ${formatShape(pads)} does not fit ${padded.length} axes`);
  const constant = value && sizeOf(value.shape) > 0 ? plan.reshape(plan.cast(value, x.dtype), []) : 0;
  const fill = mode === 'constant' ? constant : mode;
  return padded.reduce(
    (result, axis, index) => padAxis(plan, result, axis, pads[index], pads[padded.length + index], fill),
    x,
  );
}

function tile(plan: Lowering, [x, repeats]: TensorView[]): TensorView {
  const counts = plan.numbers(repeats);
  if (counts.length !== x.shape.length)
    invalidInput(`repeats ${formatShape(counts)} do not fit shape ${formatShape(x.shape)}`);
  const spaced = plan.reshape(
    x,
    x.shape.flatMap((size) => [1, size]),
  );
  const repeated = expand(
    spaced,
    x.shape.flatMap((size, axis) => [counts[axis], size]),
  );
  return plan.reshape(
    repeated,
    x.shape.map((size, axis) => size * counts[axis]),
  );
}

/** Parts of one size, but for a shorter last one. Each is made only when it is asked for. */
function evenParts(x: TensorView, axis: number, size: number): Pick<TensorView[], 'length' | 'at'> {
  if (size < 1) invalidInput(`an axis cannot be split into parts of size ${size}`);
  const length = Math.ceil(x.shape[axis] / size);
  const at = (index: number): TensorView | undefined => {
    if (index < -length || index >= length) return undefined;
    const start = (index < 0 ? index + length : index) * size;
    return sliceAxis(x, axis, start, Math.min(size, x.shape[axis] - start));
  };
  return { length, at };
}

function part(
  plan: Lowering,
  [x, position, given]: TensorView[],
  attributes: { axis: number; keepAxis?: boolean },
): TensorView[] {
  const axis = resolveAxis(attributes.axis, x.shape.length);
  const parts = given?.shape.length
    ? split(x, axis, plan.numbers(given))
    : evenParts(x, axis, given ? plan.number(given) : 1);
  const count = plan.filled('int64', [], parts.length);
  if (!position) return [x, count];
  const index = plan.number(position);
  const chosen = parts.at(index) ?? indexOutOfRange(index, parts.length);
  return [given || attributes.keepAxis ? chosen : plan.reshape(chosen, x.shape.toSpliced(axis, 1)), count];
}

export const joiningOperators = {
  /**
   * One part of a split, and how many there are. Inputs: the tensor, the part's position, and the parts' sizes or one
   * size for all. Without sizes they are 1, and the axis goes unless `keepAxis` is set.
   */
  part: operator({
    required: 1,
    attributes: { axis: integer, keepAxis: flag },
    staticInputs: [1, 2],
    dtypes: ([dtype]) => [dtype, 'int64'],
    lower: part,
  }),
  concat: operator({
    required: 1,
    attributes: { axis: integer },
    lower: (plan, inputs, { axis }) => concat(plan, inputs, axis),
  }),
  /** Joins or `stacks` parts along an axis. Inputs: all their elements as a vector, and their shapes `[parts, rank]`. */
  concatRagged: operator({
    required: 2,
    attributes: { axis: integer, stacks: omissible(boolean) },
    staticInputs: [1],
    lower(plan, [elements, given], { axis, stacks }) {
      const [count, rank] = given.shape;
      if (!count) invalidInput('there is nothing to join');
      const sizes = plan.numbers(given);
      const shapes = indicesTo(count).map((index) => sizes.slice(index * rank, (index + 1) * rank));
      if (stacks) for (const shape of shapes) shape.splice(resolveAxis(axis, rank + 1), 0, 1);
      const parts = split(elements, 0, shapes.map(sizeOf)).map((part, index) => plan.reshape(part, shapes[index]));
      return concat(plan, parts, axis);
    },
  }),
  /** Inputs: the tensor and the sizes of its `count` parts. Without sizes they are equal, but for a shorter last one. */
  split: operator({
    required: 1,
    attributes: { axis: integer, count: integer },
    staticInputs: [1],
    dtypes: ([dtype], { count }) => resultsOf(dtype, count),
    lower(plan, [x, given], { axis, count }) {
      const along = resolveAxis(axis, x.shape.length);
      const even = Math.ceil(x.shape[along] / count);
      const sizes = given
        ? plan.numbers(given)
        : indicesTo(count).map((part) => Math.min(even, x.shape[along] - part * even));
      if (sizes.length !== count) invalidInput(`${sizes.length} sizes are given for ${count} parts`);
      return split(x, along, sizes);
    },
  }),
  /** Inputs: the tensor, the amounts (all those before, then all those after), and optionally a value and the axes. */
  pad: operator({
    required: 2,
    attributes: {
      /** `reflect` mirrors about the edge element; `symmetric` repeats it. Default `constant`. */
      mode: optional(padMode),
    },
    staticInputs: [1, 3],
    lower: pad,
  }),
  /** Inputs: the tensor, and how often to repeat it along each axis. */
  tile: operator({ required: 2, staticInputs: [1], lower: tile }),
};
