// Softmax and normalisation: a few passes along each row of float32, while it is in cache.
import { LANES, storeLanes, times, VECTOR_BYTES } from '../lanes/lanes.ts';
import { fallingExp, vectorFunctions } from '../lanes/transcendental.ts';
import {
  constant,
  f32x4,
  i32,
  intVector,
  min,
  type Operation,
  type Term,
  type Vector,
  v128,
} from '../wasm/instructions.ts';
import { defineKernel, type Given, type KernelBuilder } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';

/** One vector of a row. */
interface Place {
  readonly input: Vector;
  readonly output: Vector;
  store(value: Vector): void;
}

interface Row {
  readonly size: Vector;
  each(visit: (place: Place) => void): void;
  /** Gives the result in every lane. */
  fold(combine: Operation<'v128'>, start: number, visit: (place: Place) => Vector): Vector;
}

/** Sums are taken in blocks, so that a very long row loses little to rounding. */
const BLOCK_BYTES = 4096;

const ROWS = { ...addresses('input', 'output'), ...numbers('rows', 'size') };

/** `tail` is the elements after a row's last whole vector. */
function forEachRow(
  fn: KernelBuilder,
  { input, output, rows, size }: Given<typeof ROWS>,
  tail: number,
  body: (row: Row) => void,
): void {
  const wholeBytes = fn.let(i32.mul(i32.sub(size, tail), 4));
  const tailMask = intVector(...times(LANES, (lane) => (lane < tail ? -1 : 0)));
  const placeAt = (offset: Term<'i32'>, count: number): Place => ({
    input: v128.load(i32.add(input, offset)),
    output: v128.load(i32.add(output, offset)),
    store: (value) => storeLanes(fn, { type: 'f32', count, parts: [fn.let(value)] }, i32.add(output, offset), 'next'),
  });

  const each: Row['each'] = (visit) => {
    fn.forAny(0, wholeBytes, VECTOR_BYTES, (offset) => visit(placeAt(offset, LANES)));
    if (tail > 0) visit(placeAt(wholeBytes, tail));
  };
  const fold: Row['fold'] = (combine, start, visit) => {
    const total = fn.let(constant('v128', start));
    fn.forAny(0, wholeBytes, BLOCK_BYTES, (block) => {
      const part = fn.let(constant('v128', start));
      const end = fn.let(min(i32.add(block, BLOCK_BYTES), wholeBytes));
      fn.for(block, end, VECTOR_BYTES, (offset) => fn.set(part, combine(part, visit(placeAt(offset, LANES)))));
      fn.set(total, combine(total, part));
    });
    if (tail > 0) fn.set(total, combine(total, v128.select(tailMask, visit(placeAt(wholeBytes, tail)), start)));
    fn.set(total, combine(total, v128.shuffle(total, total, [2, 3, 0, 1])));
    return fn.let(combine(total, v128.shuffle(total, total, [1, 0, 3, 2])));
  };

  fn.for(0, rows, 1, () => {
    body({ size: f32x4.fromInt(v128.splat(size)), each, fold });
    for (const cursor of [input, output]) fn.advance(cursor, i32.mul(size, 4));
  });
}

export const softmaxKernel = defineKernel(
  'softmax',
  (_: { tail: number; log: boolean }) => ROWS,
  (fn, args, { tail, log }) =>
    forEachRow(fn, args, tail, ({ each, fold }) => {
      const largest = fold(f32x4.larger, -Infinity, ({ input }) => input);
      const total = fold(f32x4.add, 0, ({ input, store }) => {
        const power = fn.let(fallingExp(fn, f32x4.sub(input, largest)));
        if (!log) store(power);
        return power;
      });
      const factor = fn.let(log ? vectorFunctions.log(fn, total) : f32x4.div(1, total));
      each(({ input, output, store }) =>
        store(log ? f32x4.sub(f32x4.sub(input, largest), factor) : f32x4.mul(output, factor)),
      );
    }),
);

export const normKernel = defineKernel(
  'norm',
  (_: { tail: number; centred: boolean; epsilon: number }) => ROWS,
  (fn, args, { tail, centred, epsilon }) =>
    forEachRow(fn, args, tail, ({ size, each, fold }) => {
      const meanOf = (visit: (place: Place) => Vector): Vector => fn.let(f32x4.div(fold(f32x4.add, 0, visit), size));
      const mean = centred ? meanOf(({ input }) => input) : 0;
      const variance = meanOf(({ input }) => {
        const deviation = fn.let(f32x4.sub(input, mean));
        return f32x4.mul(deviation, deviation);
      });
      const factor = fn.let(f32x4.div(1, f32x4.sqrt(f32x4.add(variance, epsilon))));
      each(({ input, store }) => store(f32x4.mul(f32x4.sub(input, mean), factor)));
    }),
);
