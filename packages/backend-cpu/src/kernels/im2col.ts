// Lays the window of each output pixel out as one row of a matrix, a few rows at a time so that they stay in cache.

import type { KernelBuilder } from '../vector/builder.ts';
import type { Int, Pointer, Variable } from '../vector/code.ts';
import { F32_BYTES, loadVector } from '../vector/memory.ts';
import { bool, i32, offsetBy, stepped } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { defineKernel, type Given } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';
import { GEOMETRY, type Taps } from './window.ts';

interface Im2colSpec {
  readonly taps: Taps;
  /** Of the input. */
  readonly channels: number;
  /** The channels of one group. */
  readonly depth: number;
}

const UNROLLED_VECTORS = 4;

/** Appends bytes from `source`, or zeros. It overruns by less than a vector, which the next append covers. */
function append(fn: KernelBuilder, target: Variable<'address'>, bytes: number, source?: Pointer): void {
  const unrolledBytes = UNROLLED_VECTORS * fn.vectorBytes;
  const start = source && fn.let(source);
  const copy = (shift: Int, from: number, to: number): void => {
    for (let offset = from; offset < to; offset += fn.vectorBytes) {
      const value = start ? loadVector('f32', offsetBy(start, shift), offset) : constant('f32x', 0);
      fn.store('f32', offsetBy(target, shift), value, offset);
    }
  };
  const looped = bytes >= 3 * unrolledBytes ? bytes - (bytes % unrolledBytes) : 0;
  if (looped > 0) fn.for(0, looped, unrolledBytes, (shift) => copy(shift, 0, unrolledBytes));
  copy(looped, 0, bytes - looped);
  fn.advance(target, bytes);
}

/** Lays out `count` pixels from the `first`, which are counted through the whole batch. `target` is in scratch memory. */
const PARAMETERS = { ...addresses('input', 'target'), ...numbers('first', 'count'), geometry: GEOMETRY };

function im2col(fn: KernelBuilder, args: Given<typeof PARAMETERS>, { taps, channels, depth }: Im2colSpec): void {
  const { input, target, first, count, geometry } = args;
  const { size, stride, dilation } = taps;
  const { height, width, outputHeight, outputWidth, padTop, padLeft } = geometry;
  const pixelBytes = F32_BYTES * channels;
  const x = fn.let(i32.remU(first, outputWidth));
  const y = fn.let(i32.remU(i32.divU(first, outputWidth), outputHeight));
  const imageBytes = fn.let(i32.mul(i32.mul(height, width), pixelBytes));
  const image = fn.let(offsetBy(input, i32.divU(i32.divU(first, outputWidth), outputHeight), imageBytes));

  fn.for(0, count, 1, () => {
    const left = fn.let(i32.sub(i32.mul(x, stride[1]), padLeft));
    const top = fn.let(i32.sub(i32.mul(y, stride[0]), padTop));
    const fitsAcross = fn.let(bool.and(i32.lessEqual(0, left), i32.lessEqual(i32.add(left, size[1]), width)));
    fn.for(0, size[0], 1, (tapY) => {
      const inputY = fn.let(stepped(top, tapY, dilation[0]));
      const hasRow = fn.let(i32.lessU(inputY, height));
      const pixelAt = (inputX: Variable<'i32'>): Pointer => offsetBy(image, stepped(inputX, inputY, width), pixelBytes);
      const byTaps = (): void =>
        fn.for(0, size[1], 1, (tapX) => {
          const inputX = fn.let(stepped(left, tapX, dilation[1]));
          fn.if(
            bool.and(hasRow, i32.lessU(inputX, width)),
            () => append(fn, target, F32_BYTES * depth, pixelAt(inputX)),
            () => append(fn, target, F32_BYTES * depth),
          );
        });
      if (depth !== channels || dilation[1] !== 1 || size[1] === 1) byTaps();
      else fn.if(bool.and(hasRow, fitsAcross), () => append(fn, target, size[1] * pixelBytes, pixelAt(left)), byTaps);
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
}

export const im2colKernel = defineKernel('im2col', () => PARAMETERS, im2col);
