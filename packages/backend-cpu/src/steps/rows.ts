import type { NormStep, SoftmaxStep } from '@tensel/ir/internal';
import { normKernel, softmaxKernel } from '../kernels/rows.ts';
import { LANES } from '../lanes/lanes.ts';
import { type Schedule, split } from './schedule.ts';

export function scheduleRows(schedule: Schedule, step: SoftmaxStep | NormStep): void {
  const [rows, size] = step.output.shape;
  const tail = size % LANES;
  const kernel = step.kind === 'softmax' ? softmaxKernel(tail, step.log) : normKernel(tail, step.centred, step.epsilon);
  const [input, output] = [schedule.addressOf(step.inputs[0]), schedule.addressOf(step.output)];
  const cycles = rows * (50 + size * (step.kind === 'softmax' ? 4 : 2));
  for (const { start, count } of split(rows, schedule.piecesFor(cycles))) {
    const shift = 4 * start * size;
    schedule.task();
    schedule.call(kernel, [input + shift, output + shift, count, size]);
  }
}
