import { type Format, type ScatterStep, sliceAxis } from '@tensel/ir/internal';
import { scatterKernel } from '../kernels/scatter.ts';
import { CACHE_LINE } from '../vector/target.ts';
import { indexCheckOf } from './elements.ts';
import { scheduleInOrder } from './in-order.ts';
import type { Schedule, Span } from './schedule.ts';

const CYCLES_PER_INDEX = 10;

/** Indices may repeat, so threads share out the columns. */
export function scheduleScatter(schedule: Schedule, step: ScatterStep, stepIndex: number): void {
  const { operation, output } = step;
  const [indices, updates] = step.inputs;
  const [count, rowLength] = updates.shape;
  const movesHalves = operation === 'replace' && [updates, output].every(({ storage }) => storage.format === 'f16');
  const formatOf = ({ storage }: typeof output): Format => (movesHalves ? 'u16' : storage.format);
  const formats = { indices: indices.storage.format, updates: formatOf(updates), output: formatOf(output) };
  const addCall = (columns: Span, part: Span): void =>
    schedule.call(scatterKernel({ operation, formats }), {
      indices: schedule.addressOf(sliceAxis(indices, 0, part.start, part.count)),
      updates: schedule.addressOf(
        sliceAxis(sliceAxis(updates, 0, part.start, part.count), 1, columns.start, columns.count),
      ),
      output: schedule.addressOf(sliceAxis(output, 1, columns.start, columns.count)),
      count: part.count,
      // An index out of range is taken as 0, and an empty output has no such row.
      columns: output.shape[0] === 0 ? 0 : columns.count,
      rowLength,
      check: indexCheckOf(step, stepIndex),
    });
  scheduleInOrder(schedule, rowLength, count, count * (CYCLES_PER_INDEX + rowLength), addCall, CACHE_LINE);
}
