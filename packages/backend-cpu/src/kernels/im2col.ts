// Lays the window of each output pixel out as one row of a matrix, a few rows at a time so that they stay in cache.

import { VECTOR_BYTES } from '../lanes/lanes.ts';
import type { FunctionBuilder, Variable } from '../wasm/function.ts';
import { constant, type Int, i32, offsetBy, type Term, type Vector, v128 } from '../wasm/instructions.ts';
import { defineKernel } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { GEOMETRY, type Taps } from './window.ts';

interface Im2colSpec {
  readonly taps: Taps;
  /** Of the input. */
  readonly channels: number;
  /** The channels of one group. */
  readonly depth: number;
}

const UNROLLED_BYTES = 4 * VECTOR_BYTES;

/** Appends bytes from `source`, or zeros. It overruns by less than a vector, which the next append covers. */
function append(fn: FunctionBuilder, target: Variable<'i32'>, bytes: number, source?: Term<'i32'>): void {
  const start = source && fn.let(source);
  const copy = (shift: Int, from: number, to: number): void => {
    for (let offset = from; offset < to; offset += VECTOR_BYTES) {
      const value: Vector = start ? v128.load(i32.add(start, shift), offset) : constant('v128', 0);
      fn.do(v128.store(i32.add(target, shift), value, offset));
    }
  };
  const looped = bytes >= 3 * UNROLLED_BYTES ? bytes - (bytes % UNROLLED_BYTES) : 0;
  if (looped > 0) fn.for(0, looped, UNROLLED_BYTES, (shift) => copy(shift, 0, UNROLLED_BYTES));
  copy(looped, 0, bytes - looped);
  fn.advance(target, bytes);
}

/** Pixels are counted through the whole batch. */
export const im2colKernel = defineKernel(
  'im2col',
  (_: Im2colSpec) => ({ ...addresses('input', 'target'), ...numbers('first', 'count'), geometry: GEOMETRY }),
  (fn, { input, target, first, count, geometry }, { taps: { size, stride, dilation }, channels, depth }) => {
    const { height, width, outputHeight, outputWidth, padTop, padLeft } = geometry;
    const pixelBytes = 4 * channels;
    const x = fn.let(i32.remU(first, outputWidth));
    const y = fn.let(i32.remU(i32.divU(first, outputWidth), outputHeight));
    const imageBytes = fn.let(i32.mul(i32.mul(height, width), pixelBytes));
    const image = fn.let(offsetBy(input, i32.divU(i32.divU(first, outputWidth), outputHeight), imageBytes));

    fn.for(0, count, 1, () => {
      const left = fn.let(i32.sub(i32.mul(x, stride[1]), padLeft));
      const top = fn.let(i32.sub(i32.mul(y, stride[0]), padTop));
      const fitsAcross = fn.let(i32.and(i32.lessEqual(0, left), i32.lessEqual(i32.add(left, size[1]), width)));
      fn.for(0, size[0], 1, (tapY) => {
        const inputY = fn.let(offsetBy(top, tapY, dilation[0]));
        const hasRow = fn.let(i32.lessU(inputY, height));
        const pixelAt = (inputX: Int): Term<'i32'> => offsetBy(image, offsetBy(inputX, inputY, width), pixelBytes);
        const byTaps = (): void =>
          fn.for(0, size[1], 1, (tapX) => {
            const inputX = fn.let(offsetBy(left, tapX, dilation[1]));
            fn.if(
              i32.and(hasRow, i32.lessU(inputX, width)),
              () => append(fn, target, 4 * depth, pixelAt(inputX)),
              () => append(fn, target, 4 * depth),
            );
          });
        if (depth !== channels || dilation[1] !== 1 || size[1] === 1) byTaps();
        else fn.if(i32.and(hasRow, fitsAcross), () => append(fn, target, size[1] * pixelBytes, pixelAt(left)), byTaps);
      });
      fn.advance(x, 1);
      fn.if(i32.equal(x, outputWidth), () => {
        fn.set(x, 0);
        fn.advance(y, 1);
        fn.if(i32.equal(y, outputHeight), () => {
          fn.set(y, 0);
          fn.advance(image, imageBytes);
        });
      });
    });
  },
);
