// Chooses the kernel for a convolution or a matrix product. The numbers come from sweeps on an H100.
import { byteLengthOf, type ConvStep, flopsOf } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Kernel, StepDispatch } from '../kernel.ts';
import { directKernel } from './direct.ts';
import { fewRowsKernel, hasFewRows } from './few-rows.ts';
import { type Product, type ProductStep, productOf } from './product.ts';
import { canTile, chunkCountOf, type Tiling, tiledKernel } from './tiled.ts';
import { suitsWinograd, winogradKernel, winogradProducts } from './winograd.ts';

/** Under this many multiplications the direct kernel is as fast, and it compiles sooner. */
const LEAST_TILED_WORK = 2e8;
const LEAST_WINOGRAD_WORK = 1.5e9;
const LEAST_WINOGRAD_CHANNELS = 64;
const LEAST_WINOGRAD_PIXELS = 1024;
const LEAST_COLUMNS = 48;
const LEAST_DEPTH = 48;
const WANTED_GROUPS = 512;
const LEAST_CHUNKS_PER_SPLIT = 12;
const MOST_SPLITS = 8;

// Each has 64 columns. The first two have 128 rows, and the last 64.
export const TILE_SHAPES = {
  forWindows: { across: 8, down: 16, rows: 8, quads: 2, chunkQuads: 4 },
  tall: { across: 16, down: 16, rows: 8, quads: 1, chunkQuads: 4 },
  square: { across: 16, down: 16, rows: 4, quads: 1, chunkQuads: 4 },
};

function tilingFor({ groupSize }: Kernel, product: Product): Tiling | undefined {
  const { rows, right, sliding } = product;
  const [outerBatches, innerBatches, tapsY, tapsX, , columns] = right.shape;
  const depth = tapsY * tapsX * right.shape[4];
  // Four products of bytes take as long as two of floats.
  const isLarge = (rows * sizeOf(right.shape)) / (product.isOnBytes ? 2 : 1) >= LEAST_TILED_WORK && rows >= 64;
  if (!isLarge || columns < LEAST_COLUMNS || depth < LEAST_DEPTH) return undefined;
  const groupsOf = (tileRows: number): number =>
    outerBatches * innerBatches * Math.ceil(rows / tileRows) * Math.ceil(columns / 64);
  const mostSplits = Math.min(MOST_SPLITS, Math.max(1, Math.floor(chunkCountOf(product, 4) / LEAST_CHUNKS_PER_SPLIT)));
  const isTall = groupsOf(128) * mostSplits >= WANTED_GROUPS;
  const suitsWindows = sliding && groupsOf(128) >= WANTED_GROUPS / 2;
  const best = TILE_SHAPES[suitsWindows ? 'forWindows' : isTall ? 'tall' : 'square'];
  const shape = best.across * best.down <= groupSize ? best : TILE_SHAPES.forWindows;
  const wanted = Math.round(WANTED_GROUPS / groupsOf(shape.down * shape.rows));
  return { ...shape, splits: Math.max(1, Math.min(mostSplits, wanted)) };
}

/** Its tiles of 4x4 would lie mostly outside a smaller output. Rounding errors of halves would grow in its transforms. */
function gainsByWinograd({ context }: Kernel, step: ProductStep): step is ConvStep {
  if (!suitsWinograd(step) || context.usesHalves || flopsOf(step) < 2 * LEAST_WINOGRAD_WORK) return false;
  const [columns, , , channels] = step.inputs[1].shape;
  const hasTiles = Math.min(...step.window.outputSize) >= 6 && step.output.shape[0] >= LEAST_WINOGRAD_PIXELS;
  return hasTiles && Math.min(columns, channels) >= LEAST_WINOGRAD_CHANNELS;
}

export function productKernel(kernel: Kernel, step: ProductStep): StepDispatch[] {
  if (hasFewRows(step)) return [fewRowsKernel(kernel, [step])];
  if (gainsByWinograd(kernel, step)) {
    const products = winogradProducts(step);
    const fits = [...products.inputs, products.output].every(
      ({ storage }) => byteLengthOf(storage) <= kernel.context.mostBytes,
    );
    if (fits) return winogradKernel(kernel, step, products, productKernel(kernel, products));
  }
  const product = productOf(step);
  const tiling = canTile(step, product) ? tilingFor(kernel, product) : undefined;
  return tiling ? tiledKernel(kernel, step, product, tiling) : directKernel(kernel, step, product);
}
