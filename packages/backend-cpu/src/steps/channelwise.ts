import { type ConvStep, type PoolStep, sizeOf } from '@tensel/ops/internal';
import { channelwiseKernel, TILE_PIXELS } from '../kernels/channelwise.ts';
import { LANES } from '../lanes/lanes.ts';
import { packPanels } from './panels.ts';
import { resultsOf } from './results.ts';
import { type Schedule, split } from './schedule.ts';
import { tapsOf, windowArguments } from './window.ts';

export function isDepthwise({ groups, inputs }: ConvStep): boolean {
  return inputs[1].shape[0] === groups && inputs[1].shape[3] === 1;
}

export function scheduleChannelwise(schedule: Schedule, step: ConvStep | PoolStep): void {
  const input = step.inputs[0];
  const { 0: batch, 2: width, 3: channels } = input.shape;
  const { size, stride, dilation } = tapsOf(step.window);
  const { padding, outputSize } = step.window;
  const weights = step.kind === 'conv' ? packPanels(schedule, step.inputs[1], 0, LANES).address : 0;
  schedule.barrier();
  const results = resultsOf(schedule, step);
  const operation = step.kind === 'conv' ? 'convolve' : step.operation;
  const kernel = channelwiseKernel({ size, stride, dilation, channels, operation, result: results.spec });

  const tiledStart = Math.max(0, Math.ceil(padding[1] / stride[1]));
  const lastStart = width - 1 - (size[1] - 1) * dilation[1] + padding[1];
  const tiledEnd = Math.min(outputSize[1], Math.floor(lastStart / stride[1]) + 1);
  const args = Object.assign(windowArguments(input, step.window), results.from(0, 0), {
    input: schedule.addressOf(input),
    weights,
    tiledStart: tiledEnd - tiledStart >= TILE_PIXELS ? tiledStart : -1,
    tiledEnd,
  });
  const cycles = step.output.shape[0] * Math.ceil(channels / LANES) * (sizeOf(size) + 4);
  for (const { start: first, count } of split(batch * outputSize[0], schedule.piecesFor(cycles))) {
    schedule.task();
    schedule.call(kernel, { first, end: first + count }, args);
  }
}
