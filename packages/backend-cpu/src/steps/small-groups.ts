// A convolution in small groups that do not divide a vector evenly, or have more inputs than outputs, as a depthwise one.
// Each pixel becomes one for each channel of a group, in which every output finds that channel of its own group in its own
// lane. The window is so many times as wide.
import { type ConvStep, denseView, isOnBytes, rearrange } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Target } from '../vector/target.ts';
import { scheduleDepthwise } from './depthwise.ts';
import { scheduleCopy } from './elements.ts';
import type { Schedule } from './schedule.ts';

/** Of a group's inputs and of its outputs. With more, a product for each group is quicker. */
const MOST_CHANNELS = 4;
/** The spread input takes up to four times the memory. */
const MOST_SPREAD_ELEMENTS = 2 ** 23;

export function hasSmallGroups(step: ConvStep, { lanes }: Target): boolean {
  const { groups, window, inputs } = step;
  const [columns, , , depth] = inputs[1].shape;
  // Where a group's outputs fill a vector, the product wastes nothing.
  const isSmall =
    depth <= MOST_CHANNELS && columns <= groups * Math.min(MOST_CHANNELS, lanes / 2) && groups >= MOST_CHANNELS;
  const spreadLength = (sizeOf(inputs[0].shape) * columns) / groups;
  return (
    isSmall && columns >= lanes && window.dilation[1] === 1 && spreadLength <= MOST_SPREAD_ELEMENTS && !isOnBytes(step)
  );
}

export function scheduleSmallGroups(schedule: Schedule, step: ConvStep): void {
  const { groups, window } = step;
  const [input, weights] = step.inputs;
  const [batch, height, width, channels] = input.shape;
  const [columns, , , depth] = weights.shape;
  const spread = rearrange(input, [batch * height * width, depth, groups, columns / groups], [channels, 1, depth, 0]);
  const storage = schedule.temporary('f32', sizeOf(spread.shape));
  scheduleCopy(schedule, spread, denseView(storage, spread.shape));
  const widened = ([down, across]: readonly number[]): [number, number] => [down, across * depth];
  const { size, stride, padding } = window;
  // The weights keep their last axis: packed, it follows the window's, which is the order of the wider window's taps.
  scheduleDepthwise(schedule, {
    ...step,
    window: { ...window, size: widened(size), stride: widened(stride), padding: widened(padding) },
    inputs: [denseView(storage, [batch, height, width * depth, columns]), weights],
  });
}
