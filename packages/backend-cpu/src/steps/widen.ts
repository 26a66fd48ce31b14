import { broadcastTo, denseView, rearrange, type Step } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import { scheduleCopy } from './elements.ts';
import type { Schedule } from './schedule.ts';

/**
 * Heavy kernels read each element of their first input several times, and not as halves. So those are
 * widened once, into a temporary. Weights need no such copy, since packing widens them.
 */
export function withWideInput<S extends Step>(schedule: Schedule, step: S): S {
  const [input] = step.inputs;
  const { storage, shape, strides } = input;
  if (storage.format !== 'f16') return step;
  const distinct = shape.map((size, axis) => (strides[axis] === 0 ? 1 : size));
  const wide = denseView(schedule.temporary(storage.type, sizeOf(distinct)), distinct);
  scheduleCopy(schedule, rearrange(input, distinct), wide);
  schedule.barrier();
  return { ...step, inputs: step.inputs.with(0, broadcastTo(wide, shape)) };
}
