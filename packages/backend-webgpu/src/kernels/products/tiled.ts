// Large products. A group passes chunks of both factors through workgroup memory, and each of
// its threads keeps several rows by several quads of columns in registers. The next chunk is loaded meanwhile.
import { createStorage, denseView, resultTypeOf, type Storage } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import { repeat } from '../../wgsl/shader.ts';
import { declareEpilogue, declareStore, declareWrite, storesVectors } from '../epilogue.ts';
import { isAligned, type Kernel, type StepDispatch } from '../kernel.ts';
import { windowParameters } from '../window.ts';
import { leftQuadReader, leftTermReader, type RightFactor, rightFactorOf } from './factors.ts';
import { batchStart, type Product, type ProductStep } from './product.ts';
import { eachSum, type Sums, sumsFor } from './sums.ts';

export interface Tiling {
  /** The threads of a group. */
  readonly across: number;
  readonly down: number;
  /** What each thread holds. */
  readonly rows: number;
  readonly quads: number;
  /** Quads of depth in a chunk. */
  readonly chunkQuads: number;
  /** Groups that share each tile's sum. If there are several, a second dispatch adds up their results. */
  readonly splits: number;
}

/** Under four terms to a tap, as in a picture, a chunk runs across the window's taps. Otherwise it lies within one. */
const isThin = ({ depth, sliding }: Product): boolean => depth < 4 && sliding !== undefined;

export function canTile(step: ProductStep, product: Product): boolean {
  const { left, right, sliding } = product;
  const { constant } = right.storage;
  if (right.shape[5] % 4 !== 0 || !storesVectors(step)) return false;
  // A thin chunk takes the taps of packed weights as one run, which they are not where one stands for several.
  const repeatsTaps = [2, 3].some((axis) => right.shape[axis] > 1 && right.strides[axis] === 0);
  if (isThin(product)) return !repeatsTaps && (product.isOnBytes || (constant !== undefined && !constant.quantization));
  if (product.isOnBytes) return true;
  return isAligned(left) && (constant !== undefined || (!sliding && isAligned(right)));
}

export function chunkCountOf(product: Product, chunkQuads: number): number {
  const { depth } = product;
  const [, , tapsY, tapsX] = product.right.shape;
  const length = 4 * chunkQuads;
  return isThin(product) ? Math.ceil((tapsY * tapsX * depth) / length) : tapsY * tapsX * Math.ceil(depth / length);
}

/** Statements that come before the loop, and those that load the thread's part of a `chunk` into `nextLeft0`, `nextRight0` and so on. */
function loadingCode(
  kernel: Kernel,
  product: Product,
  tiling: Tiling,
  right: RightFactor,
  { term }: Sums,
): { before: string; load: string } {
  const { left, depth, sliding } = product;
  const { across, down, rows, quads, chunkQuads } = tiling;
  const [, , tapsY, tapsX] = product.right.shape;
  const [threads, length, tileQuads] = [across * down, 4 * chunkQuads, across * quads];
  const eachLeft = (piece: (load: number) => string): string => repeat((rows * chunkQuads) / across, piece);
  const eachRight = (piece: (load: number) => string): string => repeat((length * quads) / down, piece);
  const readLeft = (isThin(product) ? leftTermReader : leftQuadReader)(kernel, product);

  const rowOf = (load: number): string =>
    `min(firstRow + i32(localId / ${chunkQuads}) + ${(load * threads) / chunkQuads}, rows - 1)`;
  const before = `
    ${kernel.ints({ depth: isThin(product) ? tapsY * tapsX * depth : depth, rowStep: left.strides[2] })}
    ${sliding ? windowParameters(kernel, sliding.window, sliding.input) : ''}
    let leftStart = ${batchStart(kernel, left)};
    let rightStart = ${right.start};
    let rightColumn = min(firstColumn + 4 * i32(localId % ${tileQuads}), columns - 4);
    ${eachLeft((load) => (sliding ? `let corner${load} = cornerOf(${rowOf(load)});` : `let start${load} = leftStart + ${rowOf(load)} * rowStep;`))}
    ${eachLeft((load) => `var nextLeft${load} = vec4(blank);`)}
    ${eachRight((load) => `var nextRight${load} = vec4<${term}>();`)}`;

  const loadTap = (load: number, into: string, shift: string, channel: string, k: string): string => `{
    let at = corner${load}.xy + ${shift};
    if (${k} < depth && all(vec2u(at) < vec2u(extent))) {
      ${into} = ${readLeft(`leftStart + (corner${load}.z + at.y * extent.x + at.x) * rowStep`, channel)};
    }
  }`;
  const loadLane = (lane: number): string => `{
    let tap = divide(k + ${lane}, ${depth});
    let shift = divide(tap.x, ${tapsX}).yx * dilation;
    ${eachLeft((load) => loadTap(load, `nextLeft${load}[${lane}]`, 'shift', 'tap.y', `k + ${lane}`))}
  }`;
  const loadLeft = (): string => {
    if (isThin(product)) return repeat(4, loadLane);
    if (!sliding)
      return `if (k < depth) { ${eachLeft((load) => `nextLeft${load} = ${readLeft(`start${load}`, 'k')};`)} }`;
    return `let shift = tap * dilation;
      ${eachLeft((load) => loadTap(load, `nextLeft${load}`, 'shift', 'k', 'k'))}`;
  };
  const hasTaps = sliding && !isThin(product);
  const load = `
    let tapChunk = ${hasTaps ? `divide(chunk, ${kernel.int(Math.ceil(depth / length))})` : 'vec2(0, chunk)'};
    ${hasTaps ? `let tap = divide(tapChunk.x, ${kernel.int(tapsX)}).yx;` : ''}
    let k = tapChunk.y * ${length} + 4 * i32(localId % ${chunkQuads});
    ${eachLeft((index) => `nextLeft${index} = vec4(blank);`)}
    ${loadLeft()}
    ${eachRight(
      (index) => `{
        let k = tapChunk.y * ${length} + i32(localId / ${tileQuads}) + ${(index * threads) / tileQuads};
        nextRight${index} = vec4<${term}>();
        if (k < depth) { nextRight${index} = ${right.line(hasTaps ? right.tapAt('tap.y', 'tap.x') : '0', 'k', 'rightColumn')}; }
      }`,
    )}`;
  return { before, load };
}

/** Adds up the results of all splits, and puts them through the epilogue. */
function addSplits(kernel: Kernel, step: ProductStep, partials: Storage, splits: number): StepDispatch {
  const size = sizeOf(step.output.shape);
  declareStore(kernel, step, 4);
  const body = `
    var sum = vec4<${partials.type}>();
    for (var split = 0; split < ${kernel.int(splits)}; split++) {
      sum += ${kernel.reader(partials, 4)(`split * ${kernel.int(size)} + 4 * thread`)};
    }
    ${kernel.unravel('thread', { quad: step.output.shape[1] / 4 }, 'row')}
    store(row, 4 * quad, sum);`;
  return kernel.forEach(size / 4, body);
}

export function tiledKernel(kernel: Kernel, step: ProductStep, product: Product, tiling: Tiling): StepDispatch[] {
  const { across, down, rows, quads, chunkQuads, splits } = tiling;
  const [outerBatches, innerBatches, , , , columns] = product.right.shape;
  const [threads, tileRows, tileQuads] = [across * down, down * rows, across * quads];
  const chunks = chunkCountOf(product, chunkQuads);
  const axes = {
    tileX: Math.ceil(columns / (4 * tileQuads)),
    tileY: Math.ceil(product.rows / tileRows),
    split: splits,
    q: innerBatches,
  };
  const groups = sizeOf(Object.values(axes)) * outerBatches;
  const [allRows, allColumns] = step.output.shape;
  const partials = splits > 1 ? createStorage(resultTypeOf(step), splits * allRows * allColumns) : undefined;
  const results = partials
    ? { ...step, output: denseView(partials, [splits * allRows, allColumns]), epilogue: undefined }
    : step;
  declareEpilogue(kernel, results, 4, 'epilogue');
  declareWrite(kernel, results, 4, 'write');
  const right = rightFactorOf(kernel, product, true);
  const sums = sumsFor(kernel, step, rows, quads);
  kernel.declare(`
    var<workgroup> lefts: array<vec4<${sums.term}>, ${tileRows * chunkQuads}>;
    var<workgroup> rights: array<vec4<${sums.term}>, ${4 * chunkQuads * tileQuads}>;`);

  const multiply = (depthQuad: number): string => `{
    ${repeat(rows, (row) => `let left${row} = lefts[y * ${chunkQuads} + ${row * down * chunkQuads + depthQuad}];`)}
    ${repeat(
      4,
      (lane) => `{
        ${repeat(quads, (quad) => `let right${quad} = rights[x + ${(4 * depthQuad + lane) * tileQuads + quad * across}];`)}
        ${sums.add(lane)}
      }`,
    )}
  }`;
  const { before, load } = loadingCode(kernel, product, tiling, right, sums);
  // All epilogues come before the first store, so that their loads are under way together.
  const body = `
    if (group >= ${kernel.int(groups)}) { return; }
    ${kernel.ints({ rows: product.rows, columns, chunks, span: Math.ceil(chunks / splits) })}
    ${kernel.unravel('group', axes, 'p')}
    let firstRow = tileY * ${tileRows};
    let firstColumn = tileX * ${4 * tileQuads};
    let x = localId % ${across};
    let y = (localId / ${across}) % ${down};
    let batch = p * ${kernel.int(innerBatches)} + q;
    let outputColumn = batch * ${kernel.int(product.batchStep[1])};
    ${repeat(quads, (quad) => `let column${quad} = firstColumn + 4 * i32(x) + ${4 * quad * across};`)}
    ${sums.prologue((quad) => `outputColumn + column${quad}`)}
    ${before}
    ${sums.start}
    let end = min(chunks, (split + 1) * span);
    { let chunk = split * span; if (chunk < end) { ${load} } }
    for (var chunk = split * span + 1; chunk <= end; chunk++) {
      ${repeat((tileRows * chunkQuads) / threads, (index) => `lefts[localId + ${index * threads}] = ${sums.prepare(`nextLeft${index}`)};`)}
      ${repeat((4 * chunkQuads * tileQuads) / threads, (index) => `rights[localId + ${index * threads}] = nextRight${index};`)}
      workgroupBarrier();
      if (chunk < end) { ${load} }
      ${repeat(chunkQuads, multiply)}
      workgroupBarrier();
    }
    ${sums.finish}
    let outputRow = batch * ${kernel.int(product.batchStep[0])} + split * ${kernel.int(allRows)};
    ${repeat(rows, (row) => `let row${row} = firstRow + i32(y) + ${row * down};`)}
    ${eachSum(rows, quads, (sum, row, quad) => `let ${sum}Result = epilogue(outputRow + min(row${row}, rows - 1), outputColumn + min(column${quad}, columns - 4), ${sum});`)}
    ${eachSum(rows, quads, (sum, row, quad) => `if (row${row} < rows && column${quad} < columns) { write(outputRow + row${row}, outputColumn + column${quad}, ${sum}Result); }`)}`;
  const multiplying = [...right.preparation, kernel.forEachGroup(groups, body, threads)];
  return partials ? [...multiplying, addSplits(kernel.sibling(), step, partials, splits)] : multiplying;
}
