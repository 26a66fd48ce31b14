import { type ConvStep, denseView, isDense, rearrange, sliceAxis, type View } from '@tensel/ir/internal';
import { literal, sizeOf } from '@tensel/ops/internal';
import { mapKernel } from '../kernels/elements.ts';
import { Formula } from '../kernels/formula.ts';
import { planeKernel } from '../kernels/plane.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { COPY_CYCLES, scheduleCopy } from './elements.ts';
import { scheduleLoops } from './loops.ts';
import { UNCHANGED } from './results.ts';
import type { Schedule } from './schedule.ts';

const MOST_UNROLLED_TAPS = 25;

/** The rows and the columns that the windows cover, padding included. */
function spanOfWindows({ window: { size, stride, dilation, outputSize } }: ConvStep): number[] {
  return outputSize.map((count, axis) => (count - 1) * stride[axis] + (size[axis] - 1) * dilation[axis] + 1);
}

/** Whether it takes one channel of floats to one, with rows that fill a vector and little padding. */
export function isPlane(step: ConvStep, lanes: number): boolean {
  const { inputs, output, window } = step;
  const [input, weights] = inputs;
  if (input.shape[3] !== 1 || output.shape[1] !== 1 || window.stride[1] !== 1 || window.outputSize[1] < lanes)
    return false;
  if (input.storage.format !== 'f32' || weights.storage.format !== 'f32' || !isDense(weights)) return false;
  const spans = spanOfWindows(step);
  const isPadded = (axis: number): boolean => window.padding[axis] >= 0 && window.padding[axis] < spans[axis];
  return isPadded(0) && isPadded(1) && input.shape[0] * sizeOf(spans) <= 2 * sizeOf(input.shape);
}

/** A copy of the input with zeros around it, as `[batch, height, width]`. The caller must wait for it. */
function padInput(schedule: Schedule, step: ConvStep): View {
  const [input] = step.inputs;
  const shape = [input.shape[0], ...spanOfWindows(step)];
  const padded = denseView(schedule.temporary('f32', sizeOf(shape)), shape);
  const formula = new Formula(literal(0, 'f32'));
  let [from, to] = [rearrange(input, input.shape.slice(0, 3), input.strides.slice(0, 3)), padded];
  for (const axis of [1, 2]) {
    const before = step.window.padding[axis - 1];
    const count = Math.min(from.shape[axis], shape[axis] - before);
    const borders = [sliceAxis(to, axis, 0, before), sliceAxis(to, axis, before + count, shape[axis] - before - count)];
    for (const border of borders.filter((view) => sizeOf(view.shape) > 0)) {
      scheduleLoops(schedule, [border], (loops) => mapKernel({ loops, formula }), COPY_CYCLES, {});
    }
    [from, to] = [sliceAxis(from, axis, 0, count), sliceAxis(to, axis, before, count)];
  }
  scheduleCopy(schedule, from, to);
  return padded;
}

export function schedulePlane(schedule: Schedule, step: ConvStep): void {
  const { inputs, output, epilogue } = step;
  const { size, stride, dilation, outputSize } = step.window;
  const padded = padInput(schedule, step);
  schedule.barrier();
  const shape = [padded.shape[0], ...outputSize];
  const byPixels = (view: View): View =>
    rearrange(
      view,
      shape,
      [sizeOf(outputSize), outputSize[1], 1].map((pixels) => pixels * view.strides[0]),
    );
  const firstTaps = rearrange(padded, shape, [padded.strides[0], stride[0] * padded.strides[1], 1]);
  const views = [byPixels(output), firstTaps, ...(epilogue?.operands ?? []).map(byPixels)];
  const formula = epilogue ? new Formula(epilogue.expression) : UNCHANGED.formula;
  const unrolled = sizeOf(size) <= MOST_UNROLLED_TAPS ? size : undefined;
  scheduleLoops(
    schedule,
    views,
    (loops) => planeKernel({ loops, size: unrolled, formula }),
    COPY_CYCLES + 2 * sizeOf(size),
    {
      weights: schedule.addressOf(inputs[1]),
      height: size[0],
      width: size[1],
      stepDown: F32_BYTES * dilation[0] * padded.strides[1],
      stepAcross: F32_BYTES * dilation[1],
    },
  );
}
