import { bytesOf, coalesce, moveAxis, sizeOf, type View } from '@tensel/ops/internal';
import type { Arguments, Kernel } from '../kernels/kernel.ts';
import type { LoopSpec } from '../kernels/loops.ts';
import { LANES } from '../lanes/lanes.ts';
import { CACHE_LINE } from '../runtime/heap.ts';
import { type Schedule, split } from './schedule.ts';

/** A transposition comes back to the cache lines of one row for the next, so a row should touch few enough. */
const ROW_FOOTPRINT_BYTES = 16 * 1024;

const STEPS = new Map<number, 'same' | 'next'>([
  [0, 'same'],
  [1, 'next'],
]);

/** Where the last axis is too short to fill a vector, the nearest long one takes its place. */
function withLongAxisLast(views: View[]): View[] {
  const { shape } = views[0];
  const last = shape.length - 1;
  const axis = shape.findLastIndex((size) => size >= 4 * LANES);
  return axis < 0 || shape[last] >= LANES ? views : views.map((view) => moveAxis(view, axis, last));
}

/** Runs a kernel on the loop nest over views of one shape, the output first. `cycles` is the cost of a vector. */
export function scheduleLoops(
  schedule: Schedule,
  given: readonly View[],
  kernelFor: (spec: LoopSpec) => Kernel,
  cycles: number,
  extra: Arguments = {},
): void {
  const views = withLongAxisLast(coalesce(given));
  // Ranks below 2 would only make more kernels.
  const padding = [1, 1].slice(views[0].shape.length);
  const shape = [...padding, ...views[0].shape];
  const strides = views.map((view) => [...padding, ...view.strides]);
  const last = shape.length - 1;
  const spec: LoopSpec = {
    rank: shape.length,
    lanes: Math.min(LANES, shape[last]),
    views: views.map(({ storage }, index) => ({
      type: storage.type,
      step: STEPS.get(strides[index][last]) ?? 'strided',
    })),
  };
  const kernel = kernelFor(spec);
  const byteStrides = strides.map((list, index) => list.map((stride) => stride * bytesOf(views[index].storage.type)));
  const starts = views.map((view) => schedule.addressOf(view));

  let pieces = schedule.piecesFor((cycles * sizeOf(shape)) / spec.lanes);
  let axis = shape.findIndex((size) => size >= pieces);
  if (axis < 0) axis = shape.indexOf(Math.max(...shape));
  const footprint = shape[last] * Math.min(CACHE_LINE, Math.max(...byteStrides.map((list) => Math.abs(list[last]))));
  if (
    footprint > ROW_FOOTPRINT_BYTES &&
    sizeOf(shape) > shape[last] &&
    spec.views.some(({ step }) => step === 'strided')
  ) {
    axis = last;
    pieces = Math.max(pieces, footprint / ROW_FOOTPRINT_BYTES);
  }
  const allStrides = ([] as number[]).concat(...byteStrides);
  for (const [start, count] of split(shape[axis], pieces, axis === last ? LANES : 1)) {
    const addresses = starts.map((address, index) => address + start * byteStrides[index][axis]);
    schedule.task();
    schedule.call(kernel, { sizes: shape.with(axis, count), strides: allStrides, addresses }, extra);
  }
}
