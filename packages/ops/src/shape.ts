import { invalidInput } from './errors.ts';

export type Shape = readonly number[];

export function sizeOf(shape: Shape): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis];
  return size;
}

export function sameShape(a: Shape, b: Shape): boolean {
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

export function formatShape(shape: readonly (number | null)[]): string {
  return `[${shape.map((size) => size ?? '?').join(', ')}]`;
}

/** The integers from 0 up to but excluding `count`. */
export function indicesTo(count: number): number[] {
  const indices: number[] = [];
  for (let index = 0; index < count; index++) indices.push(index);
  return indices;
}

/** Row-major strides, in elements. */
export function denseStrides(shape: Shape): number[] {
  const strides = shape.slice();
  let stride = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

/** Resolves an axis that may count from the end. */
export function resolveAxis(axis: number, rank: number): number {
  if (!Number.isInteger(axis) || axis < -rank || axis >= rank) {
    invalidInput(`axis ${axis} is out of range for a tensor of rank ${rank}`);
  }
  return axis < 0 ? axis + rank : axis;
}

/** The shape that all of `shapes` broadcast to, aligned at their last axes. */
export function broadcastShapes(shapes: readonly Shape[]): number[] {
  if (shapes.every((shape) => sameShape(shape, shapes[0]))) return shapes[0]?.slice() ?? [];
  const result: number[] = [];
  for (const shape of shapes) while (result.length < shape.length) result.push(1);
  const rank = result.length;
  for (const shape of shapes) {
    shape.forEach((size, index) => {
      const axis = rank - shape.length + index;
      if (size === 1 || size === result[axis]) return;
      if (result[axis] !== 1) invalidInput(`shapes ${shapes.map(formatShape).join(' and ')} do not broadcast`);
      result[axis] = size;
    });
  }
  return result;
}
