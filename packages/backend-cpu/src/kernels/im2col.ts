// Lays the window of each output pixel out as one row of a matrix, a few rows at a time so that they stay in cache.

import { type KernelBuilder, PREFETCH_DISTANCE } from '../vector/builder.ts';
import type { Int, Pointer, Variable } from '../vector/code.ts';
import { bool, i32, offsetBy, stepped } from '../vector/operations.ts';
import { defineKernel, type Given } from './kernel.ts';
import type { RowEncoding, RowWriter } from './left-rows.ts';
import { addresses, numbers } from './parameters.ts';
import { GEOMETRY, type Taps } from './window.ts';

interface Im2colSpec {
  readonly taps: Taps;
  /** Of the input. */
  readonly channels: number;
  /** The channels of one group. */
  readonly depth: number;
  readonly encoding: RowEncoding;
}

const UNROLLED_VECTORS = 4;

/** Appends elements from `source`, or padding. It overruns by less than a vector, which the next append covers. */
type Append = (count: number, source?: Pointer) => void;

function appender(fn: KernelBuilder, target: Variable<'address'>, encoding: RowEncoding, { write }: RowWriter): Append {
  const { sourceBytes, targetBytes } = encoding;
  const perVector = fn.vectorBytes / targetBytes;
  const unrolled = UNROLLED_VECTORS * perVector;
  return (count, source) => {
    const start = source && fn.let(source);
    const copy = (shift: Int, length: number): void => {
      const [to, from] = [offsetBy(target, shift, targetBytes), start && offsetBy(start, shift, sourceBytes)];
      if (from) fn.prefetch(from, PREFETCH_DISTANCE, length * sourceBytes);
      for (let index = 0; index < length; index += perVector) write(to, index * targetBytes, from, index * sourceBytes);
    };
    const looped = count >= 3 * unrolled ? count - (count % unrolled) : 0;
    if (looped > 0) fn.for(0, looped, unrolled, (shift) => copy(shift, unrolled));
    copy(looped, count - looped);
    fn.advance(target, count * targetBytes);
  };
}

/** Lays out `count` pixels from the `first`, which are counted through the whole batch. `target` is in scratch memory. */
const PARAMETERS = { ...addresses('input', 'zeroPoint', 'target'), ...numbers('first', 'count'), geometry: GEOMETRY };

function im2col(
  fn: KernelBuilder,
  args: Given<typeof PARAMETERS>,
  { taps, channels, depth, encoding }: Im2colSpec,
): void {
  const { input, target, first, count, geometry } = args;
  const { size, stride, dilation } = taps;
  const { height, width, outputHeight, outputWidth, padTop, padLeft } = geometry;
  const pixelBytes = encoding.sourceBytes * channels;
  const rowDepth = size[0] * size[1] * depth;
  const rowBytes = encoding.rowBytes(rowDepth);
  const writer = encoding.writer(fn, args.zeroPoint);
  const append = appender(fn, target, encoding, writer);
  const x = fn.let(i32.remU(first, outputWidth));
  const y = fn.let(i32.remU(i32.divU(first, outputWidth), outputHeight));
  const imageBytes = fn.let(i32.mul(i32.mul(height, width), pixelBytes));
  const image = fn.let(offsetBy(input, i32.divU(i32.divU(first, outputWidth), outputHeight), imageBytes));

  fn.for(0, count, 1, () => {
    const row = fn.let(target, 'row');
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
            () => append(depth, pixelAt(inputX)),
            () => append(depth),
          );
        });
      if (depth !== channels || dilation[1] !== 1 || size[1] === 1) byTaps();
      else fn.if(bool.and(hasRow, fitsAcross), () => append(size[1] * channels, pixelAt(left)), byTaps);
    });
    writer.finish(row, rowDepth, rowBytes);
    fn.set(target, offsetBy(row, rowBytes));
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
