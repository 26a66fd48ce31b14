import { type ConvStep, denseView, isOnBytes, type PoolStep, rearrange, type View } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Address } from '../kernels/address.ts';
import { depthwiseKernel } from '../kernels/depthwise.ts';
import { geometryOf, tapsOf } from '../kernels/window.ts';
import type { Target } from '../vector/target.ts';
import type { packCentred } from './centred-taps.ts';
import { scheduleCopy } from './elements.ts';
import { packPanels } from './panels.ts';
import { resultsAt, resultsOf } from './results.ts';
import { type Schedule, split } from './schedule.ts';

/** With more, a product for each group is quicker. */
const MOST_GROUP_INPUTS = 4;
const SINGLE = { inputs: 1, outputs: 1 };

/** The size of a group, if the kernel can pick its inputs out of a vector. */
function groupInVector({ groups, inputs: [, { shape }] }: ConvStep, lanes: number): typeof SINGLE | undefined {
  const [inputs, outputs] = [shape[3], shape[0] / groups];
  return lanes % outputs === 0 && inputs <= Math.min(outputs, MOST_GROUP_INPUTS) ? { inputs, outputs } : undefined;
}

/** Whether each output sees one channel or a small group, and too few see the same to fill the product's tile. */
export function isDepthwise(step: ConvStep, { productTile, lanes }: Target): boolean {
  const { groups, inputs } = step;
  if (isOnBytes(step) && !(inputs[1].storage.constant && inputs[3].storage.constant)) return false;
  const [columns, , , depth] = inputs[1].shape;
  return columns < groups * productTile.columns && (depth === 1 || (groups > 1 && !!groupInVector(step, lanes)));
}

/** The input with each channel as often as there are outputs that see it. The caller must wait for the copy. */
function withChannels(schedule: Schedule, input: View, channels: number): View {
  const { shape } = input;
  if (shape[3] === channels) return input;
  const repeated = rearrange(input, [sizeOf(shape), channels / shape[3]], [1, 0]);
  const output = denseView(schedule.temporary(input.storage.format, sizeOf(repeated.shape)), repeated.shape);
  scheduleCopy(schedule, repeated, output);
  return denseView(output.storage, shape.with(3, channels));
}

/** What quantised steps are given. */
interface Quantizing {
  readonly packCentred: typeof packCentred;
}

function packTaps(schedule: Schedule, step: ConvStep, rare?: Quantizing): Address {
  return isOnBytes(step)
    ? (rare as Quantizing).packCentred(schedule, step)
    : packPanels(schedule, step.inputs[1], 0, schedule.target.lanes).address;
}

const MAX_UNROLLED_TAPS = 31;

function tileWidth(width: number, taps: number, { narrow, wide }: Target['depthwiseTile']): number {
  if (width < narrow || taps > MAX_UNROLLED_TAPS) return 1;
  if (width < wide) return narrow;
  if (width > 4 * narrow) return taps > 3 ? wide : narrow;
  // In a short row it matters more how far the last tile overlaps.
  const costWith = (pixels: number): number => (pixels + 1) * Math.ceil(width / pixels);
  return costWith(wide) < costWith(narrow) ? wide : narrow;
}

export function scheduleDepthwise(schedule: Schedule, step: ConvStep | PoolStep, rare?: Quantizing): void {
  const { lanes, depthwiseTile } = schedule.target;
  const channels = step.output.shape[1];
  const group = step.kind === 'conv' ? groupInVector(step, lanes) : undefined;
  const input = group ? step.inputs[0] : withChannels(schedule, step.inputs[0], channels);
  const [batch] = input.shape;
  const { size, outputSize } = step.window;
  const start = schedule.addressOf(input);
  // Nothing is read through the address of weights or a zero point that the step lacks.
  const zeroPoint: View | undefined = step.inputs[2];
  const weights = step.kind === 'conv' ? packTaps(schedule, step, rare) : start;
  schedule.barrier();
  const results = resultsOf(schedule, step);
  const operation = step.kind === 'conv' ? 'convolve' : step.operation;
  const pixels = tileWidth(outputSize[1], size[1], depthwiseTile);
  const kernel = depthwiseKernel({
    taps: tapsOf(step.window),
    channels,
    group: group ?? SINGLE,
    format: input.storage.format as 'f32' | 'i8' | 'u8',
    zeroPointFormat: zeroPoint?.storage.format,
    operation,
    pixels,
    result: results.spec,
  });

  const resultArguments = resultsAt(results, 0, 0);
  const geometry = geometryOf(input, step.window);
  const products = sizeOf(size) * (group ?? SINGLE).inputs;
  const pieces = schedule.piecesFor(step.output.shape[0] * Math.ceil(channels / lanes) * (products + 4));
  const rowSpans = split(batch * outputSize[0], pieces);
  // A line of text or a sound has too few rows to go round.
  const spans = split(outputSize[1], Math.floor(pieces / rowSpans.length), pixels);
  for (let task = 0; task < spans.length * rowSpans.length; task++) {
    const span = spans[Math.floor(task / rowSpans.length)];
    const rows = rowSpans[task % rowSpans.length];
    schedule.task();
    schedule.call(kernel, {
      input: start,
      weights,
      zeroPoint: zeroPoint ? schedule.addressOf(zeroPoint) : start,
      firstRow: rows.start,
      endRow: rows.start + rows.count,
      firstX: span.start,
      countX: span.count,
      geometry,
      results: resultArguments,
    });
  }
}
