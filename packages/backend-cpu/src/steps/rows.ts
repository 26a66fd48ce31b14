import { type NormStep, type SoftmaxStep, widthOf } from '@tensel/ir/internal';
import { shifted } from '../kernels/address.ts';
import { normKernel, softmaxKernel } from '../kernels/rows.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { type Schedule, split } from './schedule.ts';

export function scheduleRows(schedule: Schedule, step: SoftmaxStep | NormStep): void {
  const [rows, size] = step.output.shape;
  const { format } = step.output.storage;
  const tail = size % schedule.target.lanes;
  const kernel =
    step.kind === 'softmax'
      ? softmaxKernel({ tail, format, log: step.log })
      : normKernel({ tail, format, centred: step.centred, epsilon: step.epsilon });
  const [input, output] = [schedule.addressOf(step.inputs[0]), schedule.addressOf(step.output)];
  const cycles = rows * (50 + size * (step.kind === 'softmax' ? 4 : 2));
  for (const { start, count } of split(rows, schedule.piecesFor(cycles))) {
    schedule.task();
    schedule.call(kernel, {
      input: shifted(input, start * size * F32_BYTES),
      output: shifted(output, start * size * widthOf(format)),
      rows: count,
      size,
    });
  }
}
