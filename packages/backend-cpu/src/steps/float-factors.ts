// The right factors of products in float32: singles, halves, and weights in blocks.
import { isDense, moveAxis, quantizationAlong, rearrange, type View } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { blockFactor } from './blocks.ts';
import { panelFactor, type RightFactor } from './multiplier.ts';
import { type Panels, packPanels } from './panels.ts';
import type { Schedule } from './schedule.ts';
import { panelTile } from './tiles.ts';

const areHalves = ({ storage }: View): boolean => storage.format === 'f16' && storage.constant !== undefined;

/** By default constant halves stay halves, and all else becomes float32. */
export function packFloats(
  schedule: Schedule,
  weights: View,
  columnAxis: number,
  format: 'f16' | 'f32' = areHalves(weights) ? 'f16' : 'f32',
): Panels {
  const { columns } = panelTile(schedule.target, weights.shape[columnAxis]);
  return packPanels(schedule, weights, columnAxis, columns, format);
}

/** How many taps of each channel lie side by side, if a column is dense in that order or in its own. */
function tapsInColumn(weights: View, columnAxis: number): number | undefined {
  const column = rearrange(weights, weights.shape.slice(columnAxis + 1), weights.strides.slice(columnAxis + 1));
  if (isDense(column)) return 1;
  return isDense(moveAxis(column, column.shape.length - 1, 0)) ? sizeOf(column.shape.slice(0, -1)) : undefined;
}

/** Packs matrices `[...matrices, columns, ...depth]` as float32, whatever they were. */
export function wideFactor(schedule: Schedule, weights: View, columnAxis: number): RightFactor {
  const panels = packFloats(schedule, weights, columnAxis, 'f32');
  return panelFactor(schedule, panels, sizeOf(weights.shape.slice(columnAxis + 1)));
}

/** Packs such matrices in no more memory than they came in, where their layout allows it. */
export function floatFactor(
  schedule: Schedule,
  weights: View,
  columnAxis: number,
  inBlocks?: typeof blockFactor,
): RightFactor {
  const depth = sizeOf(weights.shape.slice(columnAxis + 1));
  if (areHalves(weights)) return panelFactor(schedule, packFloats(schedule, weights, columnAxis), depth, 'f16');
  const quantization = quantizationAlong(weights, columnAxis);
  const taps = quantization?.depth === depth ? tapsInColumn(weights, columnAxis) : undefined;
  return inBlocks && quantization && taps
    ? inBlocks(schedule, quantization, taps)
    : wideFactor(schedule, weights, columnAxis);
}
