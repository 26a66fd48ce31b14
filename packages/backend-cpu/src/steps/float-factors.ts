// The right factors of products in float32: singles, halves, and weights in blocks.
import { isDense, moveAxis, quantizationAlong, rearrange, type View } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import { shifted } from '../kernels/address.ts';
import { copyKernel } from '../kernels/elements.ts';
import { F32_BYTES } from '../vector/memory.ts';
import type { Target } from '../vector/target.ts';
import type { blockFactor } from './blocks.ts';
import { decodedFactor, panelFactor, type RightFactor } from './multiplier.ts';
import { type Panels, packPanels } from './panels.ts';
import type { Schedule } from './schedule.ts';
import { panelTile } from './tiles.ts';

const HALF_BYTES = 2;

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

/** A tile of so many rows shares each conversion among enough products that it hardly shows. */
const TALL_TILE_ROWS = 8;
const FEW_TILES = 3;

/** With more rows than this, it pays to widen the weights once for all tiles. */
function mostDirectRows({ supports, productTile: { rows } }: Target): number {
  if (!supports.halves) return rows;
  return rows >= TALL_TILE_ROWS ? Infinity : FEW_TILES * rows;
}

function halfFactor(schedule: Schedule, panels: Panels, depth: number): RightFactor {
  const { lanes } = schedule.target;
  const direct = panelFactor(schedule, panels, depth, 'f16');
  const widen = copyKernel({
    rank: 1,
    lanes,
    views: [
      { format: 'f32', step: 'next' },
      { format: 'f16', step: 'next' },
    ],
  });
  const decoded = decodedFactor(schedule, panels.width, depth, (matrix, { start, count }, target) => {
    const source = shifted(panels.address, matrix * panels.matrixBytes + start * panels.panelBytes);
    const views = [
      { address: target, strides: [F32_BYTES] },
      { address: source, strides: [HALF_BYTES] },
    ];
    schedule.call(widen, { own: {}, sizes: [(count * panels.panelBytes) / HALF_BYTES], views });
  });
  return {
    ...decoded,
    multiplier: (left, result) =>
      (left.rows > mostDirectRows(schedule.target) ? decoded : direct).multiplier(left, result),
  };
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
  if (areHalves(weights)) return halfFactor(schedule, packFloats(schedule, weights, columnAxis), depth);
  const quantization = quantizationAlong(weights, columnAxis);
  const taps = quantization?.depth === depth ? tapsInColumn(weights, columnAxis) : undefined;
  return inBlocks && quantization && taps
    ? inBlocks(schedule, quantization, taps)
    : wideFactor(schedule, weights, columnAxis);
}
