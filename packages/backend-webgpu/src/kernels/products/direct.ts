// Any product, read straight from memory. A thread keeps a tile of rows by four columns in registers. Where there are too
// few tiles to fill a GPU, as in late layers at batch 1, several threads of a group share each tile's sum.
import type { View } from '@tensel/ir/internal';
import { GROUP_SIZE, repeat } from '../../wgsl/shader.ts';
import { declareStore, storesVectors } from '../epilogue.ts';
import { isAligned, type Kernel, quadsOf, type StepDispatch } from '../kernel.ts';
import { windowParameters } from '../window.ts';
import { batchStart, type Product, type ProductStep, packRight } from './product.ts';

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

/** Code for four elements of the row that begins at `start`, from depth `k` on. */
function leftReader(kernel: Kernel, { left, isFixed }: Product): (start: string) => string {
  if (isFixed && isAligned(left)) {
    const read = kernel.reader(left.storage, 4);
    return (start) => read(`${start} + k`);
  }
  const read = kernel.reader(left.storage);
  const element = (start: string, lane: number): string =>
    isFixed && lane >= left.shape[3]
      ? '0'
      : `select(0, ${read(`${start} + min(k + ${lane}, depth - 1)`)}, k + ${lane} < depth)`;
  return (start) => `vec4f(${repeat(4, (lane) => element(start, lane), ',')})`;
}

/** Code for the thread's four columns at depth `k + lane`, from the matrix that begins at `rightTap`. */
function rightReader(kernel: Kernel, right: View, isPacked: boolean): (lane: number) => string {
  const [depthStep, columnStep] = right.strides.slice(-2).map((stride) => kernel.int(stride));
  const read = kernel.reader(right.storage, isPacked ? 4 : 1);
  if (isPacked) return (lane) => read(`rightTap + (k + ${lane}) * ${depthStep} + column`);
  const element = (lane: number, across: number): string =>
    read(
      `rightTap + min(k + ${lane}, depth - 1) * ${depthStep} + min(column + ${across}, columns - 1) * ${columnStep}`,
    );
  return (lane) => `select(vec4f(), vec4f(${repeat(4, (across) => element(lane, across), ',')}), k + ${lane} < depth)`;
}

/** Code that adds this thread's share of the tile to `sum0` and its like. */
function accumulation(kernel: Kernel, product: Product): string {
  const { left, sliding, isFixed } = product;
  const depth = product.right.shape[4];
  const isPacked = product.right.storage.constant !== undefined;
  const lanes = isFixed ? Math.min(4, depth) : 4;
  const right = isPacked ? packRight(kernel, product) : product.right;
  const readLeft = leftReader(kernel, product);
  const readRight = rightReader(kernel, right, isPacked);
  const eachRow = (piece: (row: number) => string): string => repeat(TILE_ROWS, piece);

  const masked = (row: number): string =>
    sliding ? `select(vec4f(), ${readLeft(`start${row}`)}, isInside${row})` : readLeft(`start${row}`);
  const loop = `for (var k = 4 * split; k < depth; k += 4 * splits) {
    ${eachRow((row) => `let left${row} = ${masked(row)};`)}
    ${repeat(lanes, (lane) => `let right${lane} = ${readRight(lane)};`)}
    ${eachRow((row) => repeat(lanes, (lane) => `sum${row} = fma(vec4(left${row}[${lane}]), right${lane}, sum${row});`))}
  }`;
  const starts = `
    ${kernel.ints({ depth, rowStep: left.strides[2] })}
    let leftStart = ${batchStart(kernel, left)};
    let rightStart = ${batchStart(kernel, right)};
    ${eachRow((row) => `let row${row} = min(firstRow + ${row}, rows - 1);`)}`;
  if (!sliding) {
    return `${starts} let rightTap = rightStart; ${eachRow((row) => `let start${row} = leftStart + row${row} * rowStep;`)} ${loop}`;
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
        let rightTap = rightStart + tapY * ${kernel.int(right.strides[2])} + tapX * ${kernel.int(right.strides[3])};
        ${eachRow(locate)}
        ${loop}
      }
    }`;
}

export function directKernel(kernel: Kernel, step: ProductStep, product: Product): StepDispatch[] {
  const { rows, batchStep, isFixed } = product;
  const [outerBatches, innerBatches, tapsY, tapsX, depth, columns] = product.right.shape;
  const blocks = Math.ceil(quadsOf(columns) / TILES_ACROSS);
  const across = Math.ceil(quadsOf(columns) / blocks);
  const down = Math.ceil(rows / TILE_ROWS);
  const tiles = across * down * blocks * innerBatches * outerBatches;
  const splits = splitsFor(tiles, quadsOf(depth), tapsY * tapsX);
  const groupTiles = GROUP_SIZE / splits;

  const width = isFixed && columns % 4 === 0 && storesVectors(step) ? 4 : 1;
  declareStore(kernel, step, width);
  kernel.declare(`var<workgroup> shares: array<vec4f, ${GROUP_SIZE * TILE_ROWS}>;`);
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
    if (isActive) {
      ${repeat(TILE_ROWS, (row) => `var sum${row} = vec4f();`)}
      ${accumulation(kernel, product)}
      ${repeat(TILE_ROWS, (row) => `shares[${row * GROUP_SIZE} + local] = sum${row};`)}
    }
    workgroupBarrier();
    if (!isActive) { return; }
    let batch = p * ${kernel.int(innerBatches)} + q;
    let outputColumn = batch * ${kernel.int(batchStep[1])} + column;
    for (var row = split; row < min(${TILE_ROWS}, rows - firstRow); row += splits) {
      var total = vec4f();
      for (var share = 0; share < splits; share++) { total += shares[row * ${GROUP_SIZE} + share * groupTiles + slot]; }
      let outputRow = batch * ${kernel.int(batchStep[0])} + firstRow + row;
      ${storeTotal}
    }`;
  return [kernel.forEachGroup(Math.ceil(tiles / groupTiles), body)];
}
