// Depthwise convolution and pooling: windows that keep the channels apart, one output channel to a lane.
// Groups of a few channels go the same way: each lane picks the channels of its group out of a vector of the input.
import { type Format, lowestOf, widthOf } from '@tensel/ir/internal';
import { times } from '../lanes/lanes.ts';
import { bytesInFormat, loadInteger } from '../lanes/memory.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Int, Ints, Pointer, Term, Variable, VectorType } from '../vector/code.ts';
import { F32_BYTES, loadVector } from '../vector/memory.ts';
import { address, f32x, i32, i32x, max, min, offsetBy, permute, stepped } from '../vector/operations.ts';
import { CACHE_LINE } from '../vector/target.ts';
import { constant } from '../vector/terms.ts';
import { defineKernel, type Given } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { type ResultParameters, type ResultSpec, resultParameters, resultWriter } from './results.ts';
import { GEOMETRY, type Taps } from './window.ts';

interface DepthwiseSpec {
  readonly taps: Taps;
  /** Of the output. */
  readonly channels: number;
  /** The channels of a group. Its outputs are a power of two, at most a vector, and no fewer than its inputs. */
  readonly group: { readonly inputs: number; readonly outputs: number };
  /** Of the input. */
  readonly format: 'f32' | 'i8' | 'u8';
  /** Present in a convolution of bytes. Each of its weights is then a word, with an i16 in the low half and 0 in the high. */
  readonly zeroPointFormat: Format | undefined;
  readonly operation: 'convolve' | 'max' | 'sum';
  /** Neighbours in a row that are computed together. With 1, the window is not unrolled. */
  readonly pixels: number;
  readonly result: ResultSpec;
}

type Vector = Term<VectorType>;

interface WindowArithmetic {
  readonly start: Vector;
  valueAt(source: Pointer, offset?: number): Vector;
  weightAt(taps: Pointer, offset?: number): Vector;
  combine(sum: Vector, value: Vector, weight: Vector): Vector;
}

function arithmeticOf(
  fn: KernelBuilder,
  { operation, format, zeroPointFormat }: DepthwiseSpec,
  zeroPoint: Pointer,
): WindowArithmetic {
  const isFloat = format === 'f32';
  const start = constant(isFloat ? 'f32x' : 'i32x', operation === 'max' ? lowestOf(format) : 0);
  const zeros = zeroPointFormat && fn.let(i32x.splat(loadInteger(zeroPointFormat, zeroPoint)), 'zeroPoints');
  const ofFloats = (sum: Floats, value: Floats, weight: Floats): Floats => {
    if (operation === 'convolve') return f32x.fma(value, weight, sum);
    return operation === 'max' ? f32x.larger(sum, value) : f32x.add(sum, value);
  };
  const ofBytes = (sum: Ints, value: Ints, weight: Ints): Ints =>
    operation === 'max' ? i32x.max(sum, value) : i32x.dotPairs(value, weight, sum);
  return {
    start,
    valueAt(source, offset) {
      const value = loadVector(format, source, offset);
      return zeros ? i32x.sub(value as Ints, zeros) : value;
    },
    weightAt: (taps, offset) =>
      operation === 'convolve' ? fn.let(loadVector(isFloat ? 'f32' : 'i32', taps, offset)) : start,
    combine: (isFloat ? ofFloats : ofBytes) as WindowArithmetic['combine'],
  };
}

/** The rows, and the pixels for each output, that a tile asks for on behalf of the one below it. */
const MOST_PREFETCHED = 2;

type Uses = { pixel: number; tap: number }[];

/** The input pixels under one row of a tile's windows, from the left, each with the taps that fall on it. */
function inputsOfTile({ size, stride, dilation }: Taps, pixels: number): [at: number, uses: Uses][] {
  const inputs = new Map<number, Uses>();
  for (let pixel = 0; pixel < pixels; pixel++) {
    for (let tap = 0; tap < size[1]; tap++) {
      const at = pixel * stride[1] + tap * dilation[1];
      inputs.set(at, [...(inputs.get(at) ?? []), { pixel, tap }]);
    }
  }
  return [...inputs].sort(([a], [b]) => a - b);
}

/**
 * Computes the output rows `firstRow` to `endRow`, counted through the whole batch, `countX` pixels from `firstX`.
 * There must be room for one tile of pixels. Weights are `[vector, y, x, input of the group, lane]`.
 */
const PARAMETERS = {
  ...addresses('input', 'weights', 'zeroPoint'),
  ...numbers('firstRow', 'endRow', 'firstX', 'countX'),
  geometry: GEOMETRY,
};

function depthwise(
  fn: KernelBuilder,
  args: Given<typeof PARAMETERS & { results: ResultParameters }>,
  spec: DepthwiseSpec,
): void {
  const { taps: window, channels, group, pixels, result } = spec;
  const { vectorBytes } = fn;
  const { size, stride, dilation } = window;
  const { input, weights, firstRow, endRow, firstX, countX } = args;
  const { height, width, outputHeight, outputWidth, padTop, padLeft } = args.geometry;
  const storeTile = resultWriter(fn, args.results, result);
  const pixelBytes = (widthOf(spec.format) * channels * group.inputs) / group.outputs;
  const lanes = Math.min(fn.target.lanes, channels);
  const rowStep = fn.pin(i32.mul(width, pixelBytes * dilation[0]));
  const tapBytes = group.inputs * vectorBytes;
  const weightRowBytes = size[1] * tapBytes;
  /** A tile that starts in the input, and before this, also ends in it. */
  const insideEnd = fn.pin(max(i32.sub(width, (pixels - 1) * stride[1] + (size[1] - 1) * dilation[1]), 0));

  const { start: emptySum, valueAt, weightAt, combine } = arithmeticOf(fn, spec, args.zeroPoint);
  const accumulate = (sum: Variable<VectorType>, value: Vector, weight: Vector): void =>
    fn.set(sum, combine(sum, value, weight));
  /** In each lane, one input of its group. */
  const pick = (values: Vector, member: number): Vector => {
    const sourceOf = (lane: number): number => Math.floor(lane / group.outputs) * group.inputs + member;
    return group.outputs === 1 ? values : permute(values, times(fn.target.lanes, sourceOf));
  };
  /** The bytes of a pixel before the group of this column. */
  const groupStart = (column: Term<'i32'>): Int => {
    const groups = group.outputs > 1 && i32.shiftRightU(column, Math.log2(group.outputs));
    return bytesInFormat(groups ? i32.mul(groups, group.inputs) : column, spec.format);
  };
  /** The taps along an axis, from a window's start, that lie inside the input. */
  const tapsInside = (start: Term<'i32'>, length: Term<'i32'>, axis: number): [Term<'i32'>, Term<'i32'>] => {
    const tapsBelow = (limit: Int): Term<'i32'> =>
      min(fn.let(i32.divU(i32.add(max(i32.sub(limit, start), 0), dilation[axis] - 1), dilation[axis])), size[axis]);
    return [fn.let(tapsBelow(0)), fn.let(tapsBelow(length))];
  };

  /** Adds one row of the window to each sum. `source` is under the first pixel's first tap. */
  type AddRow = (sums: Variable<VectorType>[], source: Pointer, taps: Pointer) => void;
  const byTaps = (left: Term<'i32'>): AddRow => {
    const [firstTap, endTap] = tapsInside(left, width, 1);
    return ([sum], source, taps) =>
      fn.forAny(firstTap, endTap, 1, (tap) => {
        const values = fn.let(valueAt(offsetBy(source, tap, dilation[1] * pixelBytes)));
        for (let member = 0; member < group.inputs; member++) {
          accumulate(sum, pick(values, member), weightAt(offsetBy(taps, tap, tapBytes), member * vectorBytes));
        }
      });
  };
  // A tile at an edge runs a second copy of the loop, given `left`, which passes over the columns outside.
  // Each input pixel is loaded once, for all the sums that it belongs to. That keeps the fewest values alive.
  const byInputsOf =
    (member: number, left?: Term<'i32'>): AddRow =>
    (sums, source, taps) => {
      const rowTaps: Vector[] = [];
      for (const [at, uses] of inputsOfTile(window, pixels)) {
        for (const { tap } of uses) rowTaps[tap] ??= weightAt(taps, tap * tapBytes + member * vectorBytes);
        const add = (input: Vector): void => {
          const value = fn.let(pick(input, member));
          for (const { pixel, tap } of uses) accumulate(sums[pixel], value, rowTaps[tap]);
        };
        // At an edge `source` may lie outside the heap, so it cannot be the address of a load.
        const addAtEdge = (): void => add(valueAt(offsetBy(source, at, pixelBytes)));
        if (left) fn.if(i32.lessU(i32.add(left, at), width), addAtEdge);
        else add(valueAt(source, at * pixelBytes));
      }
    };
  const byInputs =
    (left?: Term<'i32'>): AddRow =>
    (...row) =>
      times(group.inputs, (member) => byInputsOf(member, left)(...row));

  // The processor does not foresee a walk that takes a vector from each of several pixels.
  const prefetchBelow = (source: Pointer): void => {
    if (!fn.target.supports.prefetch) return;
    for (let row = 0; row < Math.min(stride[0], MOST_PREFETCHED); row++) {
      const below = fn.let(offsetBy(source, size[0] + row, rowStep), 'below');
      const span = pixels * Math.min(stride[1], MOST_PREFETCHED) * pixelBytes;
      for (let offset = 0; offset < span; offset += Math.max(pixelBytes, CACHE_LINE)) fn.prefetch(below, offset);
    }
  };

  fn.for(firstRow, endRow, 1, (outputRow) => {
    const top = fn.let(i32.sub(i32.mul(i32.remU(outputRow, outputHeight), stride[0]), padTop));
    const [firstY, endY] = tapsInside(top, height, 0);
    const inputRow = stepped(stepped(top, firstY, dilation[0]), i32.divU(outputRow, outputHeight), height);
    const rowStart = fn.pin(offsetBy(input, i32.mul(inputRow, width), pixelBytes));
    const rowWeights = fn.pin(offsetBy(weights, firstY, weightRowBytes));
    const weightSpan = fn.let(i32.mul(i32.sub(endY, firstY), weightRowBytes));
    fn.forTiles(countX, pixels, (shift) => {
      const x = fn.let(i32.add(firstX, shift));
      const left = fn.let(i32.sub(i32.mul(x, stride[1]), padLeft));
      const addEdgeRow = pixels === 1 ? byTaps(left) : byInputs(left);
      const corner = fn.pin(offsetBy(rowStart, left, pixelBytes));
      const resultRow = fn.let(stepped(x, outputRow, outputWidth));
      const vectorWeights = fn.let(rowWeights);
      fn.forTiles(F32_BYTES * channels, F32_BYTES * lanes, (column) => {
        const sums = times(pixels, () => fn.let(emptySum));
        const source = fn.let(offsetBy(corner, groupStart(column)));
        prefetchBelow(source);
        const taps = fn.let(vectorWeights);
        const tapsEnd = fn.let(offsetBy(taps, weightSpan));
        const addRows = (addRow: AddRow) => (): void =>
          fn.doWhile(() => {
            addRow(sums, source, taps);
            fn.advance(source, rowStep);
            fn.advance(taps, weightRowBytes);
            return address.notEqual(taps, tapsEnd);
          });
        fn.if(
          i32.notEqual(weightSpan, 0),
          pixels === 1
            ? addRows(addEdgeRow)
            : () => fn.if(i32.lessU(left, insideEnd), addRows(byInputs()), addRows(addEdgeRow)),
        );
        storeTile(
          resultRow,
          column,
          sums.map((sum) => [sum]),
          lanes,
        );
        fn.advance(vectorWeights, size[0] * weightRowBytes);
      });
    });
  });
}

export const depthwiseKernel = defineKernel(
  'depthwise',
  ({ result }: DepthwiseSpec) => ({ ...PARAMETERS, results: resultParameters(result) }),
  depthwise,
);
