// How the kernels for products read their factors, in whatever form those are stored.
import { blocksPerRow, type Constant, rearrange, spanOf, type View } from '@tensel/ir/internal';
import { repeat } from '../../wgsl/shader.ts';
import { isAligned, type Kernel, type StepDispatch } from '../kernel.ts';
import { declareDecoder } from '../quantized.ts';
import { asWords, packBytes, wordReader } from './bytes.ts';
import { batchStart, type Product, packRight } from './product.ts';

/** Code for the terms from `k` on, in the row of the left factor that begins at the element `start`. */
export type LeftReader = (start: string, k: string) => string;

export function leftTermReader(kernel: Kernel, { left, isOnBytes }: Product): LeftReader {
  if (isOnBytes) return wordReader(kernel, left);
  const read = kernel.reader(left.storage);
  return (start, k) => read(`${start} + ${k}`);
}

/** Gives four terms, from a multiple of 4 on. Those past `depth` are `blank`. */
export function leftQuadReader(kernel: Kernel, product: Product, mayUseAlignment = true): LeftReader {
  const { left, depth, isOnBytes, isFixed } = product;
  if (isOnBytes && isAligned(left, 16)) {
    const read = kernel.reader(asWords(left.storage), 4);
    return (start, k) => read(`((${start}) >> 2) + ${k}`);
  }
  if (!isOnBytes && mayUseAlignment && isAligned(left)) {
    const read = kernel.reader(left.storage, 4);
    return (start, k) => read(`${start} + ${k}`);
  }
  const read = leftTermReader(kernel, product);
  const term = (start: string, k: string, lane: number): string =>
    isFixed && lane >= depth
      ? 'blank'
      : `select(blank, ${read(start, `min(${k} + ${lane}, depth - 1)`)}, ${k} + ${lane} < depth)`;
  return (start, k) => `vec4(${repeat(4, (lane) => term(start, k, lane), ',')})`;
}

/**
 * Its code finds `rightStart`, `depth` and `columns` in scope. A line is one term of four columns, from a multiple of 4
 * on. Columns past the last may hold anything.
 */
export interface RightFactor {
  /** The dispatches that have to run first. */
  readonly preparation: StepDispatch[];
  /** The value of `rightStart` for the batch `p`, `q`. */
  readonly start: string;
  /** Code for the place of a tap, as the others take it. */
  tapAt(y: string, x: string): string;
  line(tap: string, k: string, column: string): string;
  /** An array of lines, from a multiple of 4 on. Those past `depth` add nothing beside a blank. */
  lines(tap: string, k: string, column: string, count: number): string;
}

/** Code for the line at a place that the view's taps and depth give. */
type LineReader = (place: string, column: string) => string;

function factorOver(kernel: Kernel, view: View, read: LineReader, isPadded: boolean): RightFactor {
  const [yStep, xStep, depthStep] = view.strides.slice(2, 5).map((stride) => kernel.int(stride));
  const line: RightFactor['line'] = (tap, k, column) => read(`${tap} + (${k}) * ${depthStep}`, column);
  const padded = (tap: string, k: string, column: string): string =>
    isPadded ? line(tap, k, column) : `select(vec4f(), ${line(tap, `min(${k}, depth - 1)`, column)}, ${k} < depth)`;
  return {
    preparation: [],
    start: batchStart(kernel, view),
    tapAt: (y, x) => `${y} * ${yStep} + ${x} * ${xStep}`,
    line,
    lines: (tap, k, column, count) => `array(${repeat(count, (lane) => padded(tap, `${k} + ${lane}`, column), ',')})`,
  };
}

function vectorFactor(kernel: Kernel, view: View): RightFactor {
  const read = kernel.reader(view.storage, 4);
  return factorOver(kernel, view, (place, column) => read(`rightStart + ${place} + ${column}`), true);
}

function stridedFactor(kernel: Kernel, view: View): RightFactor {
  const [read, columnStep] = [kernel.reader(view.storage), kernel.int(view.strides[5])];
  const line: LineReader = (place, column) =>
    `vec4f(${repeat(4, (lane) => read(`rightStart + ${place} + min(${column} + ${lane}, columns - 1) * ${columnStep}`), ',')})`;
  return factorOver(kernel, view, line, false);
}

/** For a quantised factor in which each quad of columns is a quad of the constant's rows. */
function decodedFactor(kernel: Kernel, right: View): RightFactor | undefined {
  const { storage, shape } = right;
  const quantization = storage.constant?.quantization;
  if (!quantization) return undefined;
  const { depth, blockSize } = quantization;
  const strides = right.strides.map((stride, axis) => (shape[axis] === 1 ? 0 : stride));
  const first = right.offset % depth;
  const inRow = rearrange(right, shape.slice(2, 5), strides.slice(2, 5), first);
  const batches = [right.offset - first, strides[0], strides[1]].map((elements) => elements / depth);
  const [from, to] = spanOf(inRow);
  const hasRows = (shape[5] === 1 || strides[5] === depth) && from >= 0 && to < depth;
  if (!hasRows || batches.some((rows) => rows % 4 !== 0)) return undefined;

  const decoder = declareDecoder(kernel, storage.constant as Constant);
  const start = kernel.int(first);
  const view = rearrange(right, shape, [...batches.slice(1), ...strides.slice(2)], batches[0]);
  const call =
    (name: string): LineReader =>
    (place, column) =>
      `${name}(${start} + ${place}, rightStart + ${column})`;
  const factor = factorOver(kernel, view, call(decoder.line), false);
  const hasQuads = isAligned(inRow) && (blockSize % 4 === 0 || blocksPerRow(quantization) === 1);
  return hasQuads ? { ...factor, lines: (tap, k, column) => call(decoder.quad)(`${tap} + ${k}`, column) } : factor;
}

/** `isInQuads` promises that a factor which is no constant is aligned, and has a depth of whole quads. */
export function rightFactorOf(kernel: Kernel, product: Product, isInQuads = false): RightFactor {
  const { right } = product;
  const { constant } = right.storage;
  if (product.isOnBytes) {
    const { view, preparation } = packBytes(kernel, product);
    return { ...vectorFactor(kernel, view), preparation };
  }
  if (constant?.quantization) return decodedFactor(kernel, right) ?? stridedFactor(kernel, right);
  if (constant) return vectorFactor(kernel, packRight(kernel, product));
  return isInQuads ? vectorFactor(kernel, right) : stridedFactor(kernel, right);
}
