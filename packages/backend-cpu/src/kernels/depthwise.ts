// Depthwise convolution and pooling: windows that keep the channels apart, four channels to a vector.
import { LANES, times, VECTOR_BYTES } from '../lanes/lanes.ts';
import { mulAdd } from '../wasm/features.ts';
import type { Variable } from '../wasm/function.ts';
import {
  constant,
  f32x4,
  type Int,
  i32,
  max,
  min,
  offsetBy,
  type Term,
  type Vector,
  v128,
} from '../wasm/instructions.ts';
import { defineKernel } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { type ResultSpec, resultParameters, resultWriter } from './results.ts';
import { GEOMETRY, type Taps } from './window.ts';

interface DepthwiseSpec {
  readonly taps: Taps;
  readonly channels: number;
  readonly operation: 'convolve' | 'max' | 'sum';
  /** Neighbours in a row that are computed together. With 1, the window is not unrolled. */
  readonly pixels: number;
  readonly result: ResultSpec;
}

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
 * Computes the output rows `first` to `end`, counted through the whole batch, `countX` pixels from `firstX`.
 * There must be room for one tile of pixels. Weights are `[vector, y, x, lane]`.
 */
export const depthwiseKernel = defineKernel(
  'depthwise',
  ({ result }: DepthwiseSpec) => ({
    ...addresses('input', 'weights'),
    ...numbers('firstRow', 'endRow', 'firstX', 'countX'),
    geometry: GEOMETRY,
    results: resultParameters(result),
  }),
  (fn, args, { taps: window, channels, operation, pixels, result }) => {
    const { size, stride, dilation } = window;
    const { input, weights, firstRow: first, endRow: end, firstX, countX } = args;
    const { height, width, outputHeight, outputWidth, padTop, padLeft } = args.geometry;
    const storeTile = resultWriter(fn, args.results, result);
    const pixelBytes = 4 * channels;
    const lanes = Math.min(LANES, channels);
    const rowStep = fn.pin(i32.mul(width, pixelBytes * dilation[0]));
    const weightRowBytes = size[1] * VECTOR_BYTES;
    /** A tile that starts in the input, and before this, also ends in it. */
    const insideEnd = fn.pin(max(i32.sub(width, (pixels - 1) * stride[1] + (size[1] - 1) * dilation[1]), 0));

    const accumulate = (sum: Variable<'v128'>, value: Vector, weight: Vector): void => {
      if (operation === 'convolve') fn.set(sum, mulAdd(value, weight, sum));
      else fn.set(sum, operation === 'max' ? f32x4.larger(sum, value) : f32x4.add(sum, value));
    };
    const weightAt = (address: Int, offset = 0): Vector =>
      operation === 'convolve' ? fn.let(v128.load(address, offset)) : constant('v128', 0);
    /** The taps along an axis, from a window's start, that lie inside the input. */
    const tapsInside = (start: Term<'i32'>, length: Term<'i32'>, axis: number): [Term<'i32'>, Term<'i32'>] => {
      const tapsBelow = (limit: Int): Term<'i32'> =>
        min(fn.let(i32.divU(i32.add(max(i32.sub(limit, start), 0), dilation[axis] - 1), dilation[axis])), size[axis]);
      return [fn.let(tapsBelow(0)), fn.let(tapsBelow(length))];
    };

    /** Adds one row of the window to each sum. `source` is under the first pixel's first tap. */
    type AddRow = (sums: Variable<'v128'>[], source: Term<'i32'>, taps: Term<'i32'>) => void;
    const byTaps = (left: Term<'i32'>): AddRow => {
      const [firstTap, endTap] = tapsInside(left, width, 1);
      return ([sum], source, taps) =>
        fn.forAny(firstTap, endTap, 1, (tap) =>
          accumulate(
            sum,
            v128.load(offsetBy(source, tap, dilation[1] * pixelBytes)),
            weightAt(offsetBy(taps, tap, VECTOR_BYTES)),
          ),
        );
    };
    // Each input pixel is loaded once, for all the sums that it belongs to. That keeps the fewest values alive.
    const byInputs =
      (left?: Term<'i32'>): AddRow =>
      (sums, source, taps) => {
        const rowTaps: Vector[] = [];
        for (const [at, uses] of inputsOfTile(window, pixels)) {
          for (const { tap } of uses) rowTaps[tap] ??= weightAt(taps, tap * VECTOR_BYTES);
          const add = (input: Vector): void => {
            const value = fn.let(input);
            for (const { pixel, tap } of uses) accumulate(sums[pixel], value, rowTaps[tap]);
          };
          // At an edge `source` may lie below address 0, and only a sum wraps around.
          if (left) fn.if(i32.lessU(i32.add(left, at), width), () => add(v128.load(i32.add(source, at * pixelBytes))));
          else add(v128.load(source, at * pixelBytes));
        }
      };

    fn.for(first, end, 1, (outputRow) => {
      const top = fn.let(i32.sub(i32.mul(i32.remU(outputRow, outputHeight), stride[0]), padTop));
      const [firstY, endY] = tapsInside(top, height, 0);
      const inputRow = offsetBy(offsetBy(top, firstY, dilation[0]), i32.divU(outputRow, outputHeight), height);
      const rowStart = fn.pin(offsetBy(input, i32.mul(inputRow, width), pixelBytes));
      const rowWeights = fn.pin(offsetBy(weights, firstY, weightRowBytes));
      const weightSpan = fn.let(i32.mul(i32.sub(endY, firstY), weightRowBytes));
      fn.forTiles(countX, pixels, (shift) => {
        const x = fn.let(i32.add(firstX, shift));
        const left = fn.let(i32.sub(i32.mul(x, stride[1]), padLeft));
        const addEdgeRow = pixels === 1 ? byTaps(left) : byInputs(left);
        const corner = fn.pin(offsetBy(rowStart, left, pixelBytes));
        const resultRow = fn.let(offsetBy(x, outputRow, outputWidth));
        const vectorWeights = fn.let(rowWeights);
        fn.forTiles(pixelBytes, 4 * lanes, (column) => {
          const sums = times(pixels, () => fn.let(constant('v128', operation === 'max' ? -Infinity : 0)));
          const source = fn.let(i32.add(corner, column));
          const taps = fn.let(vectorWeights);
          const tapsEnd = fn.let(i32.add(taps, weightSpan));
          const addRows = (addRow: AddRow) => (): void =>
            fn.doWhile(() => {
              addRow(sums, source, taps);
              fn.advance(source, rowStep);
              fn.advance(taps, weightRowBytes);
              return i32.notEqual(taps, tapsEnd);
            });
          fn.if(
            weightSpan,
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
  },
);
