import { denseView, sliceAxis, type TopKStep, type View } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Address } from '../kernels/address.ts';
import type { Arguments } from '../kernels/parameters.ts';
import { type HEAP, keyTypeOf, selectBestKernel, sortBestKernel } from '../kernels/top-k.ts';
import { scheduleCopy } from './elements.ts';
import { scheduleInOrder } from './in-order.ts';
import type { Schedule, Span } from './schedule.ts';

/** For each level of the heap that an entry sinks through. */
const CYCLES_PER_LEVEL = 12;

function scheduleHeaps(schedule: Schedule, { inputs: [input], output, largest }: TopKStep): void {
  const [rows, size] = input.shape;
  const k = output.shape[1];
  const { format } = input.storage;
  const keyType = keyTypeOf(format);
  const keys = denseView(schedule.temporary(keyType, rows * k), output.shape);
  const rowsAt = (view: View, { start, count }: Span): Address => schedule.addressOf(sliceAxis(view, 0, start, count));
  const heapsAt = (rowSpan: Span, { start, count }: Span): Arguments<typeof HEAP> => ({
    keys: rowsAt(keys, rowSpan),
    indices: rowsAt(output, rowSpan),
    rows: rowSpan.count,
    k,
    start,
    end: start + count,
  });
  const sinkCycles = CYCLES_PER_LEVEL * Math.log2(2 * k);
  // So many elements enter the heap if they come in random order.
  const entries = k * (1 + Math.log(size / k));

  const select = selectBestKernel({ format, largest });
  scheduleInOrder(schedule, rows, size, rows * (size + entries * sinkCycles), (rowSpan, part) =>
    schedule.call(select, { heap: heapsAt(rowSpan, part), input: rowsAt(input, rowSpan), size }),
  );
  if (k === 1) return;
  scheduleInOrder(schedule, rows, k - 1, rows * k * sinkCycles, (rowSpan, part) =>
    schedule.call(sortBestKernel(keyType), heapsAt(rowSpan, part)),
  );
}

export function scheduleTopK(schedule: Schedule, step: TopKStep): void {
  const { shape, storage } = step.output;
  const output = storage.format === 'i32' ? step.output : denseView(schedule.temporary('i32', sizeOf(shape)), shape);
  scheduleHeaps(schedule, { ...step, output });
  if (output !== step.output) scheduleCopy(schedule, output, step.output);
}
