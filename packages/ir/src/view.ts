// Transposing, slicing, broadcasting and most reshaping only change a view: no element moves.
// Planning mostly runs before the engine has optimised it, when counted loops are several times quicker than iterators.

import {
  type DType,
  denseStrides,
  formatShape,
  invalidInput,
  type Shape,
  sameShape,
  sizeOf,
} from '@tensel/ops/internal';
import type { Storage } from './storage.ts';

/** Element `[i, j, ...]` lies at `offset + i * strides[0] + j * strides[1] + ...`. Strides may be 0 or negative. */
export interface View {
  readonly storage: Storage;
  readonly shape: Shape;
  readonly strides: readonly number[];
  readonly offset: number;
}

/** Planning makes thousands of views. Engines handle them several times faster if all come from this one literal. */
export function createView<Type extends DType | undefined = undefined>(
  storage: Storage,
  shape: Shape,
  strides: readonly number[],
  offset: number,
  dtype?: Type,
): View & { readonly dtype: Type } {
  return { storage, shape, strides, offset, dtype: dtype as Type };
}

/** Another view of the same storage, which keeps a dtype if this one has any. */
export function rearrange<V extends View>(view: V, shape: Shape, strides = view.strides, offset = view.offset): V {
  return createView(view.storage, shape, strides, offset, (view as { dtype?: DType }).dtype) as View as V;
}

export function denseView(storage: Storage, shape: Shape): View {
  return createView(storage, shape, denseStrides(shape), 0);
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

/** Whether the view reaches each element of its storage once, in any order. */
export function isPermutation(view: View): boolean {
  const forwards = rearrange(view, view.shape, view.strides.map(Math.abs), spanOf(view)[0]);
  return isWhole(permute(forwards, memoryOrder(forwards)));
}

export function sameView(a: View, b: View): boolean {
  return a.storage === b.storage && sameLayout(a, b);
}

/** Whether each element lies at the same place in storages of one length. */
export function sameLayout(a: View, b: View): boolean {
  return (
    a.storage.length === b.storage.length &&
    a.offset === b.offset &&
    sameShape(a.shape, b.shape) &&
    a.strides.every((stride, axis) => stride === b.strides[axis] || a.shape[axis] === 1)
  );
}

/** Axis `i` of the result is axis `order[i]` of the view. */
export function permute<V extends View>(view: V, order: readonly number[]): V {
  const shape = order.slice();
  const strides = order.slice();
  for (let place = 0; place < order.length; place++) {
    shape[place] = view.shape[order[place]];
    strides[place] = view.strides[order[place]];
  }
  return rearrange(view, shape, strides);
}

export function invertOrder(order: readonly number[]): number[] {
  const inverse = order.slice();
  order.forEach((axis, place) => {
    inverse[axis] = place;
  });
  return inverse;
}

export function moveAxis<V extends View>(view: V, from: number, to: number): V {
  const shape = view.shape.slice();
  const strides = view.strides.slice();
  const step = from < to ? 1 : -1;
  for (let place = from; place !== to; place += step) {
    shape[place] = shape[place + step];
    strides[place] = strides[place + step];
  }
  shape[to] = view.shape[from];
  strides[to] = view.strides[from];
  return rearrange(view, shape, strides);
}

/** The axes from the outermost in memory to the innermost. */
export function memoryOrder({ strides }: View): number[] {
  const order = strides.slice();
  for (let axis = 0; axis < strides.length; axis++) {
    const reach = Math.abs(strides[axis]) || Infinity;
    let place = axis;
    for (; place > 0 && reach > (Math.abs(strides[order[place - 1]]) || Infinity); place--)
      order[place] = order[place - 1];
    order[place] = axis;
  }
  return order;
}

/** Takes `count` elements along an axis, from `start` on, `step` apart. The caller keeps them in range. */
export function sliceAxis<V extends View>(view: V, axis: number, start: number, count: number, step = 1): V {
  const strides = count > 1 && step !== 1 ? view.strides.with(axis, view.strides[axis] * step) : view.strides;
  const offset = count === 0 ? view.offset : view.offset + start * view.strides[axis];
  return rearrange(view, view.shape.with(axis, count), strides, offset);
}

export function reverseAxis<V extends View>(view: V, axis: number): V {
  return sliceAxis(view, axis, view.shape[axis] - 1, view.shape[axis], -1);
}

export function broadcastTo<V extends View>(view: V, shape: Shape): V {
  if (sameShape(view.shape, shape)) return view;
  const added = shape.length - view.shape.length;
  const strides = shape.slice();
  let fits = added >= 0;
  for (let axis = 0; axis < shape.length; axis++) {
    const size = axis < added ? 1 : view.shape[axis - added];
    strides[axis] = axis >= added && size === shape[axis] ? view.strides[axis - added] : 0;
    fits &&= size === 1 || size === shape[axis];
  }
  if (!fits) invalidInput(`shape ${formatShape(view.shape)} does not broadcast to ${formatShape(shape)}`);
  return rearrange(view, shape, strides);
}

/** The same elements in the same order under another shape of equal size, if strides can express that. */
export function restride<V extends View>(view: V, shape: Shape): V | undefined {
  if (isDense(view)) return rearrange(view, shape, denseStrides(shape));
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
  return rearrange(view, shape, strides);
}

/** Drops axes of size 1 and merges the neighbours that all views, which share one shape, walk as one. */
export function coalesce(views: readonly View[]): View[] {
  const shape: number[] = [];
  const results = views.slice();
  for (let index = 0; index < views.length; index++)
    results[index] = createView(views[index].storage, shape, [], views[index].offset);
  const sizes = views[0].shape;
  for (let axis = 0; axis < sizes.length; axis++) {
    const size = sizes[axis];
    if (size === 1) continue;
    const last = shape.length - 1;
    let merges = last >= 0;
    for (let index = 0; merges && index < views.length; index++)
      merges = results[index].strides[last] === views[index].strides[axis] * size;
    const place = merges ? last : last + 1;
    shape[place] = merges ? shape[last] * size : size;
    for (let index = 0; index < views.length; index++)
      (results[index].strides as number[])[place] = views[index].strides[axis];
  }
  return results;
}

/** The first and the last place in its storage that a view with elements reaches. */
export function spanOf({ shape, strides, offset }: View): [first: number, last: number] {
  let [first, last] = [offset, offset];
  for (let axis = 0; axis < shape.length; axis++) {
    const reach = (shape[axis] - 1) * strides[axis];
    if (reach < 0) first += reach;
    else last += reach;
  }
  return [first, last];
}

/** The same places in another storage. */
export function withStorage<V extends View>(view: V, storage: Storage): V {
  return createView(storage, view.shape, view.strides, view.offset, (view as { dtype?: DType }).dtype) as View as V;
}

/** Equal for views that take the same places in the same order. */
export function layoutKey({ shape, strides, offset }: View): string {
  return `${shape} ${strides} ${offset}`;
}
