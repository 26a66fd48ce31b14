// A resize as a few numbers, from which an engine computes the taps of an axis that is too long for a table.

import {
  checkAxis,
  croppedPosition,
  filteringOf,
  lineOf,
  type NearestRule,
  nearestRuleOf,
  type PositionLine,
  type ResizeAxis,
  type ResizeTable,
} from './resize.ts';
import type { TableOptions } from './table.ts';

/** The taps of a position `p` are the elements from `floor(p - reach) + 1` on, clamped to the axis. */
export interface ResizeFormula extends TableOptions {
  line: PositionLine;
  reach: number;
  taps: number;
  /** Takes the place of the kernel. With `snapsToFloat32`, the position is rounded so first. */
  nearest?: NearestRule & { snapsToFloat32: boolean };
  /** Whether a negative position `p` moves by `trunc(p) - floor(p)`. */
  shiftsNegative: boolean;
}

/** A scale that is no multiple of this, such as 0.6, is taken to have been rounded on its way to float32. */
const FINEST_EXACT_SCALE = 2 ** -10;

/**
 * What `resizeTable` tabulates, with one difference. Far along an axis float32 cannot tell neighbours apart, so the
 * nearest element follows from the exact position wherever the scale is exact.
 */
export function resizeFormula(axis: ResizeAxis): ResizeFormula {
  checkAxis(axis);
  const { filter, dialect, coordinates, scale = 1 } = axis;
  const filtering = filteringOf(axis);
  const reach = filtering.kernel.radius * filtering.stretch;
  const snapsToFloat32 = coordinates === 'tf-crop-and-resize' || scale % FINEST_EXACT_SCALE !== 0;
  return {
    ...filtering,
    line: lineOf(axis),
    reach,
    taps: filter === 'nearest' ? 1 : Math.ceil(2 * reach),
    nearest: filter === 'nearest' ? { ...nearestRuleOf(axis), snapsToFloat32 } : undefined,
    shiftsNegative: dialect === 'mnn' && filter === 'cubic',
  };
}

/** A table's `inside`, without the table. */
export function insideOf(axis: ResizeAxis): ResizeTable['inside'] {
  let [start, end] = [0, axis.outSize];
  if (axis.coordinates === 'tf-crop-and-resize') {
    while (end > 0 && Number.isNaN(croppedPosition(end - 1, axis))) end--;
    while (start < end && Number.isNaN(croppedPosition(start, axis))) start++;
  }
  return { start, end };
}
