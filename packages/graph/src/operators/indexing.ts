// Operators that read or write at indices. Negative indices count from the end; those out of range fail the run.

import { BAD_INDEX, copyStep, indexOutOfRange, sliceAxis } from '@tensel/ir/internal';
import {
  call,
  convert,
  denseStrides,
  type Expression,
  formatShape,
  indicesTo,
  invalidInput,
  isFloat,
  resolveAxis,
  type Shape,
  sameShape,
  select,
  sizeOf,
} from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { choice, type Fields, integer, optional } from './attributes.ts';
import { expectRank, mapAxis, sliceAt, wrapped } from './layout.ts';
import { operator } from './operator.ts';
import { positionsAlong } from './positions.ts';

/** An index as i32, with those that do not fit still out of range. */
function narrowIndex(index: Expression): Expression {
  if (index.type === 'i32') return index;
  const capped = call('min', index, BAD_INDEX);
  return convert(index.type.startsWith('u') ? capped : call('max', capped, -BAD_INDEX), 'i32');
}

function indexVector(plan: Lowering, indices: TensorView): TensorView {
  if (isFloat(indices.dtype)) invalidInput(`indices are integers, not ${indices.dtype}`);
  const narrowed = indices.storage.type === 'i32' ? indices : plan.compute('int32', [indices], narrowIndex);
  return plan.denseAs(narrowed, [sizeOf(indices.shape)]);
}

export function gather(plan: Lowering, x: TensorView, indices: TensorView, axis: number): TensorView {
  const shape = x.shape.toSpliced(axis, 1, ...indices.shape);
  const count = sizeOf(indices.shape);
  if (count === 1 && indices.storage.constant && !x.storage.constant?.quantization) {
    const index = plan.number(indices);
    if (index < -x.shape[axis] || index >= x.shape[axis]) indexOutOfRange(index, x.shape[axis]);
    return plan.reshape(sliceAxis(x, axis, index < 0 ? index + x.shape[axis] : index, 1), shape);
  }
  if (x.shape[axis] === 0 && sizeOf(shape) > 0) indexOutOfRange(BAD_INDEX, 0);
  const picked = mapAxis(plan, x, axis, count, (input, output) =>
    plan.emit({ kind: 'gather', inputs: [input, indexVector(plan, indices)], output }),
  );
  return plan.reshape(picked, shape);
}

/** Row-major places in `shape`, from one tensor of coordinates for each axis. The tensors broadcast together. */
function placesOf(plan: Lowering, shape: Shape, coordinates: readonly TensorView[]): TensorView {
  const strides = denseStrides(shape);
  return coordinates.reduce(
    (places, coordinate, axis) => {
      const [size, stride] = [shape[axis], strides[axis]].map((value) => plan.filled('int32', [], value));
      return plan.compute('int32', [places, coordinate, size, stride], (sum, given, limit, step) => {
        const signed = narrowIndex(given);
        const index = select(call('less', signed, 0), call('add', signed, limit), signed);
        const isInside = call('and', call('lessEqual', 0, index), call('less', index, limit));
        const isGood = call('and', isInside, call('less', sum, BAD_INDEX));
        return select(isGood, call('add', sum, call('mul', index, step)), BAD_INDEX);
      });
    },
    plan.filled('int32', [], 0),
  );
}

function elementPlaces(plan: Lowering, x: TensorView, indices: TensorView, axis: number): TensorView {
  const rank = x.shape.length;
  expectRank(indices, rank, rank, 'the tensor of indices');
  const along = resolveAxis(axis, rank);
  const coordinates = indicesTo(rank).map((each) =>
    each === along ? indices : positionsAlong(plan, indices.shape, each),
  );
  return placesOf(plan, x.shape, coordinates);
}

export function gatherElements(plan: Lowering, x: TensorView, indices: TensorView, axis: number): TensorView {
  return gather(plan, plan.reshape(x, [sizeOf(x.shape)]), elementPlaces(plan, x, indices, axis), 0);
}

/** The places of the slices that the last axis of `indices` addresses, and the shape of one slice. */
function slicePlaces(
  plan: Lowering,
  x: TensorView,
  indices: TensorView,
  batchAxes: number,
): { places: TensorView; rest: Shape } {
  expectRank(indices, batchAxes + 1, Infinity, 'the tensor of indices');
  const last = indices.shape.length - 1;
  const depth = batchAxes + indices.shape[last];
  expectRank(x, depth, Infinity, 'the data');
  const shape = indices.shape.slice(0, last);
  const coordinates = indicesTo(depth).map((axis) =>
    axis < batchAxes ? positionsAlong(plan, shape, axis) : sliceAt(plan, indices, axis - batchAxes, last),
  );
  const places = depth === 0 ? plan.filled('int32', shape, 0) : placesOf(plan, x.shape.slice(0, depth), coordinates);
  return { places, rest: x.shape.slice(depth) };
}

const scatteringRules = {
  operation: optional(choice('replace', 'sum', 'product', 'max', 'min')),
};
export type Scattering = Fields<typeof scatteringRules>;

export function scatter(
  plan: Lowering,
  x: TensorView,
  places: TensorView,
  rest: Shape,
  updates: TensorView,
  operation: Scattering['operation'] = 'replace',
): TensorView {
  const expected = [...places.shape, ...rest];
  if (!sameShape(updates.shape, expected)) {
    invalidInput(
      `the updates have shape ${formatShape(updates.shape)}, but the indices call for ${formatShape(expected)}`,
    );
  }
  if (sizeOf(expected) === 0) return x;
  const inner = sizeOf(rest);
  const result = plan.allocate(x.dtype, x.shape);
  const inputs = [indexVector(plan, places), plan.denseAs(plan.cast(updates, x.dtype), [sizeOf(places.shape), inner])];
  const output = plan.reshape(result, [sizeOf(x.shape) / inner, inner]);
  plan.emit(copyStep(x, result), { kind: 'scatter', operation, inputs, output });
  return operation === 'sum' || operation === 'product' ? wrapped(plan, result) : result;
}

export const indexingOperators = {
  /** Each element's own coordinate along `axis`, shaped to broadcast over the tensor. */
  positions: operator({
    required: 1,
    attributes: { axis: integer },
    dtypes: () => ['int64'],
    lower: (plan, [x], { axis }) => positionsAlong(plan, x.shape, resolveAxis(axis, x.shape.length)),
  }),
  /** Inputs: the tensor, and the indices of slices along `axis`. A further input overrides `axis`, here and below. */
  gather: operator({
    required: 2,
    attributes: { axis: integer },
    overrides: { axis: 2 },
    staticInputs: [2],
    lower: (plan, [x, indices, given], { axis }) =>
      gather(plan, x, indices, resolveAxis(given ? plan.number(given) : axis, x.shape.length)),
  }),
  /** Inputs: the tensor, and for each element of the result its index along `axis`. */
  gatherElements: operator({
    required: 2,
    attributes: { axis: integer },
    overrides: { axis: 2 },
    staticInputs: [2],
    lower: (plan, [x, indices, given], { axis }) => gatherElements(plan, x, indices, given ? plan.number(given) : axis),
  }),
  /** Inputs: the tensor, and indices whose last axis holds coordinates. The two share `batchAxes` leading axes. */
  gatherND: operator({
    required: 2,
    attributes: { batchAxes: optional(integer) },
    lower(plan, [x, indices], { batchAxes = 0 }) {
      const { places, rest } = slicePlaces(plan, x, indices, batchAxes);
      const slices = sizeOf(x.shape.slice(0, x.shape.length - rest.length));
      return gather(plan, plan.reshape(x, [slices, ...rest]), places, 0);
    },
  }),
  /** Inputs: the tensor, indices as for `gatherElements`, and updates. */
  scatterElements: operator({
    required: 3,
    attributes: { ...scatteringRules, axis: integer },
    overrides: { axis: 3 },
    staticInputs: [3],
    lower: (plan, [x, indices, updates, given], { axis, operation }) =>
      scatter(plan, x, elementPlaces(plan, x, indices, given ? plan.number(given) : axis), [], updates, operation),
  }),
  /** Inputs: the tensor, indices as for `gatherND`, and updates. */
  scatterND: operator({
    required: 3,
    attributes: scatteringRules,
    lower(plan, [x, indices, updates], { operation }) {
      const { places, rest } = slicePlaces(plan, x, indices, 0);
      return scatter(plan, x, places, rest, updates, operation);
    },
  }),
};
