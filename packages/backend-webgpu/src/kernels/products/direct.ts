// Any product, read straight from memory. A thread keeps a tile of rows by four columns in registers. Where there are too
// few tiles to fill a GPU, as in late layers at batch 1, several threads of a group share each tile's sum.
import { isNarrow } from '@tensel/ir/internal';
import { repeat } from '../../wgsl/shader.ts';
import { declareStore, storesVectors } from '../epilogue.ts';
import { type Kernel, quadsOf, type StepDispatch } from '../kernel.ts';
import { windowParameters } from '../window.ts';
import { leftQuadReader, type RightFactor, rightFactorOf } from './factors.ts';
import { batchStart, type Product, type ProductStep } from './product.ts';
import { type Sums, sumsFor } from './sums.ts';

const TILE_ROWS = 4;
/** Tiles side by side before the next rows follow, which keeps what a group reads near a square. */
const TILES_ACROSS = 8;
const WANTED_THREADS = 65536;
const MAX_SPLITS = 64;
const LEAST_ITERATIONS = 2;

function splitsFor(tiles: number, depthQuads: number, taps: number): number {
  let splits = 1;
  const most = Math.min(MAX_SPLITS, depthQuads, (depthQuads * taps) / LEAST_ITERATIONS);
  while (splits * 2 <= most && tiles * splits < WANTED_THREADS) splits *= 2;
  return splits;
}

/** Code that adds this thread's share of the tile to the sums. */
function accumulation(kernel: Kernel, product: Product, right: RightFactor, sums: Sums): string {
  const { left, depth, sliding, isFixed } = product;
  const lanes = isFixed ? Math.min(4, depth) : 4;
  const readLeft = leftQuadReader(kernel, product, isFixed);
  const eachRow = (piece: (row: number) => string): string => repeat(TILE_ROWS, piece);

  const masked = (row: number): string =>
    sliding ? `select(vec4(blank), ${readLeft(`start${row}`, 'k')}, isInside${row})` : readLeft(`start${row}`, 'k');
  const loop = `for (var k = 4 * split; k < depth; k += 4 * splits) {
    ${eachRow((row) => `let left${row} = ${sums.prepare(masked(row))};`)}
    let rights = ${right.lines('rightTap', 'k', 'column', lanes)};
    ${repeat(lanes, (lane) => `{ let right0 = rights[${lane}]; ${sums.add(lane)} }`)}
  }`;
  const starts = `
    ${kernel.ints({ depth, rowStep: left.strides[2] })}
    let leftStart = ${batchStart(kernel, left)};
    let rightStart = ${right.start};
    ${eachRow((row) => `let row${row} = min(firstRow + ${row}, rows - 1);`)}`;
  if (!sliding) {
    return `${starts} let rightTap = 0; ${eachRow((row) => `let start${row} = leftStart + row${row} * rowStep;`)} ${loop}`;
  }

  const [tapsY, tapsX] = sliding.window.size;
  const locate = (row: number): string => `
    let at${row} = corner${row}.xy + vec2(tapX, tapY) * dilation;
    let isInside${row} = all(vec2u(at${row}) < vec2u(extent));
    let start${row} = leftStart + select(0, corner${row}.z + at${row}.y * extent.x + at${row}.x, isInside${row}) * rowStep;`;
  return `${starts}
    ${windowParameters(kernel, sliding.window, sliding.input)}
    ${eachRow((row) => `let corner${row} = cornerOf(row${row});`)}
    for (var tapY = 0; tapY < ${kernel.int(tapsY)}; tapY++) {
      for (var tapX = 0; tapX < ${kernel.int(tapsX)}; tapX++) {
        let rightTap = ${right.tapAt('tapY', 'tapX')};
        ${eachRow(locate)}
        ${loop}
      }
    }`;
}

export function directKernel(kernel: Kernel, step: ProductStep, product: Product): StepDispatch[] {
  const { rows, depth, batchStep, isFixed } = product;
  const [outerBatches, innerBatches, tapsY, tapsX, , columns] = product.right.shape;
  const blocks = Math.ceil(quadsOf(columns) / TILES_ACROSS);
  const across = Math.ceil(quadsOf(columns) / blocks);
  const down = Math.ceil(rows / TILE_ROWS);
  const tiles = across * down * blocks * innerBatches * outerBatches;
  const splits = splitsFor(tiles, quadsOf(depth), tapsY * tapsX);
  const groupTiles = kernel.groupSize / splits;

  const right = rightFactorOf(kernel, product);
  const sums = sumsFor(kernel, step, TILE_ROWS, 1);
  const width = (isFixed || isNarrow(step.output.storage.format)) && columns % 4 === 0 && storesVectors(step) ? 4 : 1;
  declareStore(kernel, step, width);
  kernel.declare(`var<workgroup> shares: array<vec4<${sums.sum}>, ${kernel.groupSize * TILE_ROWS}>;`);
  const storeTotal =
    width === 4
      ? 'store(outputRow, outputColumn, total);'
      : 'for (var lane = 0; lane < min(4, columns - column); lane++) { store(outputRow, outputColumn + lane, total[lane]); }';
  const body = `
    ${kernel.ints({ rows, columns, splits, groupTiles })}
    let split = local >> firstTrailingBit(u32(groupTiles));
    let slot = local & (groupTiles - 1);
    let tile = group * groupTiles + slot;
    ${kernel.unravel('tile', { tileX: across, tileY: down, block: blocks, q: innerBatches }, 'p')}
    let firstRow = tileY * ${TILE_ROWS};
    let column = (block * ${kernel.int(across)} + tileX) * 4;
    let isActive = tile < ${kernel.int(tiles)} && column < columns;
    let batch = p * ${kernel.int(innerBatches)} + q;
    let outputColumn = batch * ${kernel.int(batchStep[1])} + column;
    if (isActive) {
      ${sums.prologue(() => 'outputColumn')}
      ${sums.start}
      ${accumulation(kernel, product, right, sums)}
      ${sums.finish}
      ${repeat(TILE_ROWS, (row) => `shares[${row * kernel.groupSize} + local] = sum${row}_0;`)}
    }
    workgroupBarrier();
    if (!isActive) { return; }
    for (var row = split; row < min(${TILE_ROWS}, rows - firstRow); row += splits) {
      var total = vec4<${sums.sum}>();
      for (var share = 0; share < splits; share++) { total += shares[row * ${kernel.groupSize} + share * groupTiles + slot]; }
      let outputRow = batch * ${kernel.int(batchStep[0])} + firstRow + row;
      ${storeTotal}
    }`;
  return [...right.preparation, kernel.forEachGroup(Math.ceil(tiles / groupTiles), body)];
}
