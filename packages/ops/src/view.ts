// Transposing, slicing, broadcasting and most reshaping only change a view: no element moves.
import { invalidInput } from './errors.ts';
import type { ScalarType, WideArray } from './scalar.ts';
import { denseStrides, formatShape, indicesTo, type Shape, sameShape, sizeOf } from './shape.ts';

/** A run of elements. Its identity is what ties a step that writes it to the steps that read it. */
export interface Storage {
  readonly type: ScalarType;
  readonly length: number;
  /** Present when the contents are known at planning. A model's weights keep one array in all its plans. */
  data?: WideArray;
}

/** Element `[i, j, ...]` lies at `offset + i * strides[0] + j * strides[1] + ...`. Strides may be 0 or negative. */
export interface View {
  readonly storage: Storage;
  readonly shape: Shape;
  readonly strides: readonly number[];
  readonly offset: number;
}

export function denseView(storage: Storage, shape: Shape): View {
  return { storage, shape, strides: denseStrides(shape), offset: 0 };
}

/** Whether the elements follow each other in row-major order, from the view's offset on. */
export function isDense({ shape, strides }: View): boolean {
  let expected = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    if (shape[axis] !== 1 && strides[axis] !== expected) return sizeOf(shape) === 0;
    expected *= shape[axis];
  }
  return true;
}

/** Whether the view is its whole storage, in order. */
export function isWhole(view: View): boolean {
  return view.offset === 0 && sizeOf(view.shape) === view.storage.length && isDense(view);
}

export function sameView(a: View, b: View): boolean {
  return (
    a.storage === b.storage &&
    a.offset === b.offset &&
    sameShape(a.shape, b.shape) &&
    a.strides.every((stride, axis) => stride === b.strides[axis] || a.shape[axis] === 1)
  );
}

/** Axis `i` of the result is axis `order[i]` of the view. */
export function permute<V extends View>(view: V, order: readonly number[]): V {
  return { ...view, shape: order.map((axis) => view.shape[axis]), strides: order.map((axis) => view.strides[axis]) };
}

export function invertOrder(order: readonly number[]): number[] {
  const inverse = order.slice();
  order.forEach((axis, place) => {
    inverse[axis] = place;
  });
  return inverse;
}

export function moveAxis<V extends View>(view: V, from: number, to: number): V {
  const order = indicesTo(view.shape.length).filter((axis) => axis !== from);
  order.splice(to, 0, from);
  return permute(view, order);
}

/** The axes from the outermost in memory to the innermost. */
export function memoryOrder({ shape, strides }: View): number[] {
  const reach = (axis: number): number => (strides[axis] === 0 ? Number.MAX_VALUE : Math.abs(strides[axis]));
  return indicesTo(shape.length).sort((a, b) => reach(b) - reach(a));
}

/** Takes `count` elements along an axis, from `start` on, `step` apart. The caller keeps them in range. */
export function sliceAxis<V extends View>(view: V, axis: number, start: number, count: number, step = 1): V {
  return {
    ...view,
    shape: view.shape.with(axis, count),
    strides: view.strides.with(axis, count > 1 ? view.strides[axis] * step : view.strides[axis]),
    offset: count === 0 ? view.offset : view.offset + start * view.strides[axis],
  };
}

export function reverseAxis<V extends View>(view: V, axis: number): V {
  return sliceAxis(view, axis, view.shape[axis] - 1, view.shape[axis], -1);
}

export function broadcastTo<V extends View>(view: V, shape: Shape): V {
  const added = shape.length - view.shape.length;
  if (added < 0 || view.shape.some((size, axis) => size !== 1 && size !== shape[axis + added])) {
    invalidInput(`shape ${formatShape(view.shape)} does not broadcast to ${formatShape(shape)}`);
  }
  const strides = shape.map((size, axis) => (view.shape[axis - added] === size ? view.strides[axis - added] : 0));
  return { ...view, shape, strides };
}

/** The same elements in the same order under another shape of equal size, if strides can express that. */
export function restride<V extends View>(view: V, shape: Shape): V | undefined {
  if (sizeOf(shape) === 0) return { ...view, shape, strides: denseStrides(shape) };
  const [runs] = coalesce([view]);
  const strides = shape.slice();
  let run = runs.shape.length;
  let left = 1;
  let stride = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    if (left === 1 && shape[axis] !== 1) {
      run--;
      left = runs.shape[run];
      stride = runs.strides[run];
    }
    if (left % shape[axis] !== 0) return undefined;
    strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return { ...view, shape, strides };
}

/** Drops axes of size 1 and merges the neighbours that all views, which share one shape, walk as one. */
export function coalesce(views: readonly View[]): View[] {
  const shape: number[] = [];
  const strides: number[][] = views.map(() => []);
  views[0].shape.forEach((size, axis) => {
    if (size === 1) return;
    const last = shape.length - 1;
    const merges = last >= 0 && views.every((view, index) => strides[index][last] === view.strides[axis] * size);
    const place = merges ? last : last + 1;
    shape[place] = merges ? shape[last] * size : size;
    views.forEach((view, index) => {
      strides[index][place] = view.strides[axis];
    });
  });
  return views.map(({ storage, offset }, index) => ({ storage, shape, strides: strides[index], offset }));
}
