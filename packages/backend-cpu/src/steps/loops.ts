import { coalesce, moveAxis, rearrange, type View } from '@tensel/ir/internal';
import { bytesOf, remember, sizeOf } from '@tensel/ops/internal';
import type { Kernel } from '../kernels/kernel.ts';
import type { LoopSpec } from '../kernels/loops.ts';
import { LANES } from '../lanes/lanes.ts';
import { CACHE_LINE } from '../runtime/heap.ts';
import { type Schedule, split } from './schedule.ts';

/** A transposition comes back to the cache lines of one row for the next, so a row should touch few enough. */
const ROW_FOOTPRINT_BYTES = 16 * 1024;

/** Lines that lie a multiple of a large power of two apart crowd into a few of the cache's sets, and so count for more. */
const cacheShare = (step: number): number => Math.max(CACHE_LINE, Math.min(step & -step, 8 * CACHE_LINE));

/** Where the last axis is too short to fill a vector, the nearest long one takes its place. */
function withLongAxisLast(views: View[]): View[] {
  const { shape } = views[0];
  const last = shape.length - 1;
  const axis = shape[last] >= LANES ? -1 : shape.findLastIndex((size) => size >= 4 * LANES);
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

function specOf(views: readonly View[]): LoopSpec {
  const rank = views[0].shape.length;
  const lanes = Math.min(LANES, views[0].shape[rank - 1]);
  const keys: unknown[] = [specOf, rank, lanes];
  for (let index = 0; index < views.length; index++) keys.push(views[index].storage.type, laneStep(views[index]));
  return remember(keys, () => ({
    rank,
    lanes,
    views: views.map((view) => ({ type: view.storage.type, step: laneStep(view) })),
  }));
}

/**
 * Runs a kernel on the loop nest over views of one shape, the output first. `cycles` is the cost of a vector,
 * and `extra` the arguments that the kernel takes before the nest's.
 */
export function scheduleLoops(
  schedule: Schedule,
  given: readonly View[],
  kernelFor: (spec: LoopSpec) => Kernel,
  cycles: number,
  extra: readonly number[] = [],
): void {
  const views = withTwoAxes(withLongAxisLast(coalesce(given)));
  const { shape } = views[0];
  const last = shape.length - 1;
  const spec = specOf(views);
  const kernel = kernelFor(spec);
  const size = sizeOf(shape);
  let pieces = schedule.piecesFor((cycles * size) / spec.lanes);
  let axis = shape.findIndex((length) => length >= pieces);
  if (axis < 0) axis = shape.indexOf(Math.max(...shape));
  if (size > shape[last] && spec.views.some(({ step }) => step === 'strided')) {
    const widestStep = Math.max(...views.map((view) => Math.abs(view.strides[last]) * bytesOf(view.storage.type)));
    const footprint = shape[last] * Math.min(widestStep, cacheShare(widestStep));
    if (footprint > ROW_FOOTPRINT_BYTES) {
      axis = last;
      pieces = Math.max(pieces, footprint / ROW_FOOTPRINT_BYTES);
    }
  }
  const spans = split(shape[axis], pieces, axis === last ? LANES : 1);
  const args = shape.slice();
  for (let index = 0; index < views.length; index++) {
    const view = views[index];
    const bytes = bytesOf(view.storage.type);
    args.push(schedule.addressOf(view));
    for (let axis = 0; axis <= last; axis++) args.push(view.strides[axis] * bytes);
  }
  for (let piece = 0; piece < spans.length; piece++) {
    const { count } = spans[piece];
    args[axis] = count;
    schedule.task();
    schedule.call(kernel, extra);
    schedule.pass(args);
    // Each view's address, which its strides follow, moves on to the next piece.
    for (let place = last + 1; place < args.length; place += last + 2) args[place] += count * args[place + 1 + axis];
  }
}
