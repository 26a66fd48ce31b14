import { coalesce, moveAxis, rearrange, type View, widthOf } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import { shifted } from '../kernels/address.ts';
import type { Kernel } from '../kernels/kernel.ts';
import type { LoopParameters, LoopSpec } from '../kernels/loops.ts';
import type { Arguments } from '../kernels/parameters.ts';
import { CACHE_LINE } from '../vector/target.ts';
import { type Schedule, split } from './schedule.ts';

/** A transposition comes back to the cache lines of one row for the next, so a row should touch few enough. */
const ROW_FOOTPRINT_BYTES = 16 * 1024;

/** Lines that lie a multiple of a large power of two apart crowd into a few of the cache's sets, and so count for more. */
const cacheShare = (step: number): number => Math.max(CACHE_LINE, Math.min(step & -step, 8 * CACHE_LINE));

/** So many adjacent elements are quicker in part of a vector than lane by lane in a whole one. */
const FEWEST_ADJACENT = 4;

/** Where the last axis is too short for that, the nearest long one takes its place. */
function withLongAxisLast(views: View[]): View[] {
  const { shape } = views[0];
  const last = shape.length - 1;
  const axis = shape[last] >= FEWEST_ADJACENT ? -1 : shape.findLastIndex((size) => size >= 4 * FEWEST_ADJACENT);
  return axis < 0 ? views : views.map((view) => moveAxis(view, axis, last));
}

/** Ranks below 2 would only make more kernels. */
function withTwoAxes(views: View[]): View[] {
  if (views[0].shape.length >= 2) return views;
  return views.map((view) => rearrange(view, [1, view.shape[0] ?? 1], [1, view.strides[0] ?? 1]));
}

function laneStep({ strides }: View): 'same' | 'next' | 'strided' {
  return (['same', 'next'] as const)[strides[strides.length - 1]] ?? 'strided';
}

export function loopSpecOf(views: readonly View[], mostLanes: number): LoopSpec {
  const rank = views[0].shape.length;
  const lanes = Math.min(mostLanes, views[0].shape[rank - 1]);
  return { rank, lanes, views: views.map((view) => ({ format: view.storage.format, step: laneStep(view) })) };
}

/**
 * Runs a kernel on the loop nest over views of one shape, the output first. `cycles` is the cost of a vector,
 * and `own` the arguments that the kernel takes beside the nest's.
 */
export function scheduleLoops<Own>(
  schedule: Schedule,
  given: readonly View[],
  kernelFor: (spec: LoopSpec) => Kernel<LoopParameters<Own>>,
  cycles: number,
  own: NoInfer<Arguments<Own>>,
): void {
  const { lanes } = schedule.target;
  const views = withTwoAxes(withLongAxisLast(coalesce(given)));
  const { shape } = views[0];
  const last = shape.length - 1;
  const spec = loopSpecOf(views, lanes);
  const kernel = kernelFor(spec);
  const size = sizeOf(shape);
  let pieces = schedule.piecesFor((cycles * size) / spec.lanes);
  let axis = shape.findIndex((length) => length >= pieces);
  if (axis < 0) axis = shape.indexOf(Math.max(...shape));
  if (size > shape[last] && spec.views.some(({ step }) => step === 'strided')) {
    const widestStep = Math.max(...views.map((view) => Math.abs(view.strides[last]) * widthOf(view.storage.format)));
    const footprint = shape[last] * Math.min(widestStep, cacheShare(widestStep));
    if (footprint > ROW_FOOTPRINT_BYTES) {
      axis = last;
      pieces = Math.max(pieces, footprint / ROW_FOOTPRINT_BYTES);
    }
  }
  const spans = split(shape[axis], pieces, axis === last ? lanes : 1);
  const starts = views.map((view) => ({
    address: schedule.addressOf(view),
    strides: view.strides.map((stride) => stride * widthOf(view.storage.format)),
  }));
  for (let piece = 0; piece < spans.length; piece++) {
    const { start, count } = spans[piece];
    const moved = starts.map(({ address, strides }) => ({ address: shifted(address, start * strides[axis]), strides }));
    schedule.task();
    schedule.call(kernel, { own, sizes: shape.with(axis, count), views: moved });
  }
}
