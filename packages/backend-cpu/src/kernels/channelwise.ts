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
import type { WindowSpec } from './patches.ts';
import { type ResultSpec, resultWriter } from './results.ts';

export interface ChannelwiseSpec extends WindowSpec {
  readonly operation: 'convolve' | 'max' | 'sum';
  readonly result: ResultSpec;
}

/** Wider windows are not unrolled, and go a pixel at a time. */
const MAX_UNROLLED_TAPS = 15;
export const TILE_PIXELS = 4;

/**
 * Computes the output rows `first` to `end`, counted through the whole batch. Weights are `[vector, y, x, lane]`.
 * The pixels from `tiledStart` to `tiledEnd` have their whole width of taps inside the input.
 */
export const channelwiseKernel = defineKernel<ChannelwiseSpec>('channelwise', (fn, spec) => {
  const { size, stride, dilation, channels, operation } = spec;
  const [input, weights] = [fn.address('input'), fn.address('weights')];
  const [height, width, outputHeight, outputWidth, padTop, padLeft, first, end, tiledStart, tiledEnd] = [
    ...[
      'height',
      'width',
      'outputHeight',
      'outputWidth',
      'padTop',
      'padLeft',
      'first',
      'end',
      'tiledStart',
      'tiledEnd',
    ],
  ].map((name) => fn.number(name));
  const storeTile = resultWriter(fn, spec.result);
  const pixelBytes = 4 * channels;
  const lanes = Math.min(LANES, channels);
  const rowStep = fn.let(i32.mul(width, pixelBytes * dilation[0]));
  const weightRowBytes = size[1] * VECTOR_BYTES;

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

  fn.for(first, end, 1, (outputRow) => {
    const top = fn.let(i32.sub(i32.mul(i32.remU(outputRow, outputHeight), stride[0]), padTop));
    const [firstY, endY] = tapsInside(top, height, 0);
    const inputRow = offsetBy(offsetBy(top, firstY, dilation[0]), i32.divU(outputRow, outputHeight), height);
    const rowStart = fn.let(offsetBy(input, i32.mul(inputRow, width), pixelBytes));
    const rowWeights = fn.let(offsetBy(weights, firstY, weightRowBytes));
    const weightSpan = fn.let(i32.mul(i32.sub(endY, firstY), weightRowBytes));
    const leftOf = (x: Int): Term<'i32'> => fn.let(i32.sub(i32.mul(x, stride[1]), padLeft));

    type AddRow = (sums: Variable<'v128'>[], source: Term<'i32'>, taps: Term<'i32'>) => void;
    const computePixels = (x: Int, pixels: number, addRow: AddRow): void => {
      const corner = fn.let(offsetBy(rowStart, leftOf(x), pixelBytes));
      const resultRow = fn.let(offsetBy(x, outputRow, outputWidth));
      const vectorWeights = fn.let(rowWeights);
      fn.forTiles(pixelBytes, 4 * lanes, (column) => {
        const sums = times(pixels, () => fn.let(constant('v128', operation === 'max' ? -Infinity : 0)));
        const source = fn.let(i32.add(corner, column));
        const taps = fn.let(vectorWeights);
        const tapsEnd = fn.let(i32.add(taps, weightSpan));
        fn.if(weightSpan, () =>
          fn.doWhile(() => {
            addRow(sums, source, taps);
            fn.advance(source, rowStep);
            fn.advance(taps, weightRowBytes);
            return i32.notEqual(taps, tapsEnd);
          }),
        );
        storeTile(
          resultRow,
          column,
          sums.map((sum) => [sum]),
          lanes,
        );
        fn.advance(vectorWeights, size[0] * weightRowBytes);
      });
    };

    // Sum by sum, each value loaded when first needed, keeps the fewest alive. V8 in Node 20 starts with the last sum.
    const addTileRow: AddRow = (sums, source, taps) => {
      const rowTaps = times(size[1], (tap) => weightAt(taps, tap * VECTOR_BYTES));
      const values = new Map<number, Vector>();
      for (let pixel = sums.length - 1; pixel >= 0; pixel--) {
        rowTaps.forEach((weight, tap) => {
          const offset = (pixel * stride[1] + tap * dilation[1]) * pixelBytes;
          const value = values.get(offset) ?? fn.let(v128.load(source, offset));
          values.set(offset, value);
          accumulate(sums[pixel], value, weight);
        });
      }
    };

    const x = fn.int(0);
    const computePixel = (): void => {
      const [firstX, endX] = tapsInside(leftOf(x), width, 1);
      computePixels(x, 1, ([sum], source, taps) =>
        fn.forAny(firstX, endX, 1, (tap) =>
          accumulate(
            sum,
            v128.load(offsetBy(source, tap, dilation[1] * pixelBytes)),
            weightAt(offsetBy(taps, tap, VECTOR_BYTES)),
          ),
        ),
      );
      fn.advance(x, 1);
    };
    const computeTiles = (): void => {
      fn.forTiles(fn.let(i32.sub(tiledEnd, tiledStart)), TILE_PIXELS, (start) =>
        computePixels(fn.let(i32.add(tiledStart, start)), TILE_PIXELS, addTileRow),
      );
      fn.set(x, tiledEnd);
    };
    fn.doWhile(() => {
      if (size[1] > MAX_UNROLLED_TAPS) computePixel();
      else fn.if(i32.equal(x, tiledStart), computeTiles, computePixel);
      return i32.less(x, outputWidth);
    });
  });
});
