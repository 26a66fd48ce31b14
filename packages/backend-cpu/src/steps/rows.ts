import type { NormStep, SoftmaxStep } from '@tensel/ir/internal';
import { shifted } from '../kernels/address.ts';
import { normKernel, softmaxKernel } from '../kernels/rows.ts';
import { LANES } from '../lanes/lanes.ts';
import { type Schedule, split } from './schedule.ts';

export function scheduleRows(schedule: Schedule, step: SoftmaxStep | NormStep): void {
  const [rows, size] = step.output.shape;
  const tail = size % LANES;
  const kernel =
    step.kind === 'softmax'
      ? softmaxKernel({ tail, log: step.log })
      : normKernel({ tail, centred: step.centred, epsilon: step.epsilon });
  const [input, output] = [schedule.addressOf(step.inputs[0]), schedule.addressOf(step.output)];
  const cycles = rows * (50 + size * (step.kind === 'softmax' ? 4 : 2));
  for (const { start, count } of split(rows, schedule.piecesFor(cycles))) {
    const shift = 4 * start * size;
    schedule.task();
    schedule.call(kernel, { input: shifted(input, shift), output: shifted(output, shift), rows: count, size });
  }
}
