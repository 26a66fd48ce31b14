import { type NormStep, type SoftmaxStep, widthOf } from '@tensel/ir/internal';
import { shifted } from '../kernels/address.ts';
import { normKernel, softmaxKernel } from '../kernels/rows.ts';
import { F32_BYTES } from '../vector/memory.ts';
import { resultsAt, resultsOf } from './results.ts';
import { type Schedule, split } from './schedule.ts';

const ROW_CYCLES = 50;

export function scheduleSoftmax(schedule: Schedule, step: SoftmaxStep): void {
  const [rows, size] = step.output.shape;
  const { format } = step.output.storage;
  const kernel = softmaxKernel({ tail: size % schedule.target.lanes, format, log: step.log });
  const [input, output] = [schedule.addressOf(step.inputs[0]), schedule.addressOf(step.output)];
  for (const { start, count } of split(rows, schedule.piecesFor(rows * (ROW_CYCLES + 4 * size)))) {
    schedule.task();
    schedule.call(kernel, {
      input: shifted(input, start * size * F32_BYTES),
      output: shifted(output, start * size * widthOf(format)),
      rows: count,
      size,
    });
  }
}

export function scheduleNorm(schedule: Schedule, step: NormStep): void {
  const [rows, size] = step.output.shape;
  const { centred, epsilon } = step;
  const results = resultsOf(schedule, step);
  const kernel = normKernel({ tail: size % schedule.target.lanes, centred, epsilon, result: results.spec });
  const input = schedule.addressOf(step.inputs[0]);
  for (const { start, count } of split(rows, schedule.piecesFor(rows * (ROW_CYCLES + 2 * size)))) {
    schedule.task();
    schedule.call(kernel, {
      input: shifted(input, start * size * F32_BYTES),
      rows: count,
      size,
      results: resultsAt(results, start, 0),
    });
  }
}
