// Which of a target's tiles a product takes.
import { type PanelLane, registersFor } from '../kernels/arithmetic.ts';
import type { Target, TileShape } from '../vector/target.ts';

/** A processor that starts two products in a cycle, each taking four, needs so many sums to be kept busy. */
const BUSY_SUMS = 8;
/** What a load costs beside a product, where both keep up. */
const LOAD_SHARE = 0.2;
/** Another number of rows means another kernel, so it has to save this much. */
const LEAST_GAIN = 1.04;
const MOST_ROWS_DROPPED = 2;

/** Of one step along the depth, in products. */
function costOf(rows: number, vectors: number): number {
  return Math.max(rows * vectors, rows + vectors, BUSY_SUMS) + LOAD_SHARE * (rows + vectors);
}

/** The last panel overlaps the one before, so some widths waste less. Packing must not depend on the rows. */
export function panelTile(
  { productTile, lanes, registers }: Target,
  columns: number,
  lane: PanelLane = 'f32',
): TileShape {
  const costWith = (tile: TileShape): number =>
    (Math.ceil(columns / tile.columns) * costOf(tile.rows, tile.columns / lanes)) / tile.rows;
  const fits = (tile: TileShape): boolean => registersFor(tile.rows, tile.columns / lanes, lane) <= registers;
  let best: TileShape = productTile;
  for (const tile of productTile.others ?? []) if (fits(tile) && costWith(tile) < costWith(best)) best = tile;
  return best;
}

/** The last tile of rows overlaps too, which matters where there are few. */
export function tileFor(target: Target, rows: number, columns: number, lane: PanelLane = 'f32'): TileShape {
  const tallest = panelTile(target, columns, lane);
  if (!target.productTile.others || rows <= tallest.rows) return tallest;
  const costWith = (height: number): number =>
    Math.ceil(rows / height) * costOf(height, tallest.columns / target.lanes);
  let best = tallest.rows;
  for (let height = best - 1; height >= tallest.rows - MOST_ROWS_DROPPED; height--) {
    if (LEAST_GAIN * costWith(height) < costWith(best)) best = height;
  }
  return { rows: best, columns: tallest.columns };
}
