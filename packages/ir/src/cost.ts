import { sizeOf } from '@tensel/ops/internal';
import { widthOf } from './format.ts';
import type { RepeatStep } from './plan.ts';
import { readsOf, type Step } from './step.ts';

function totalOf({ body, count }: RepeatStep, measure: (step: Step) => number): number {
  return count * body.reduce((sum, step) => sum + measure(step), 0);
}

/** Arithmetic operations, with a multiply-add as two. Element-wise work counts one for each element, and attention a full cache. */
export function flopsOf(step: Step | RepeatStep): number {
  const results = sizeOf(step.output.shape);
  switch (step.kind) {
    case 'repeat':
      return totalOf(step, flopsOf);
    case 'conv':
      return 2 * results * sizeOf(step.inputs[1].shape.slice(1));
    case 'matmul':
      return 2 * results * step.inputs[0].shape[3];
    case 'pool':
      return results * sizeOf(step.window.size);
    case 'resample':
      return 2 * results * step.inputs[1].shape[1];
    case 'attention':
      return (
        2 *
        sizeOf(step.output.shape.slice(0, 3)) *
        step.inputs[1].shape[2] *
        (step.inputs[0].shape[3] + step.output.shape[3])
      );
    case 'forest':
      return step.output.shape[0] * step.visits;
    case 'append':
    case 'reduce':
      return sizeOf(step.inputs[0].shape);
    default:
      return results;
  }
}

/** The bytes that a step reads and writes, each counted once. */
export function trafficOf(step: Step | RepeatStep): number {
  if (step.kind === 'repeat') return totalOf(step, trafficOf);
  return [...readsOf(step), step.kind === 'append' ? step.inputs[0] : step.output].reduce(
    (bytes, { shape, strides, storage }) =>
      bytes + widthOf(storage.format) * sizeOf(shape.filter((_, axis) => strides[axis] !== 0)),
    0,
  );
}
