// A convolution of one channel, on the loop nest. Its lanes run along a row, where a depthwise kernel would fill only one.
import { emitExpression } from '../lanes/expression.ts';
import { floatLanes, floatsOf, times } from '../lanes/lanes.ts';
import type { Int } from '../vector/code.ts';
import { F32_BYTES, load } from '../vector/memory.ts';
import { f32x, offsetBy } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import type { Formula } from './formula.ts';
import { defineKernel } from './kernel.ts';
import { forEachLanes, type LoopSpec, loopParameters } from './loops.ts';
import { addresses, numbers } from './parameters.ts';

interface PlaneSpec {
  /** The output, the first tap of each window in a padded input, and the epilogue's operands. */
  readonly loops: LoopSpec;
  /** Of a window that is small enough to unroll. */
  readonly size: readonly number[] | undefined;
  readonly formula: Formula;
}

/** Steps are the bytes from one tap to the next. The weights are dense. */
const PARAMETERS = { ...addresses('weights'), ...numbers('height', 'width', 'stepDown', 'stepAcross') };

export const planeKernel = defineKernel(
  'plane',
  ({ loops }: PlaneSpec) => loopParameters(loops, PARAMETERS),
  (fn, args, { loops, size, formula }) => {
    const { weights, height, width, stepDown, stepAcross } = args.own;
    const repeat = (count: Int, known: number | undefined, body: (index: Int) => void): void => {
      if (known === undefined) fn.for(0, count, 1, body);
      else times(known, body);
    };
    forEachLanes(fn, args, loops, ([output, input, ...operands]) => {
      const sum = fn.let(constant('f32x', 0), 'sum');
      const weight = fn.let(weights, 'weight');
      repeat(height, size?.[0], (y) => {
        const tap = fn.let(offsetBy(input.address, y, stepDown), 'tap');
        repeat(width, size?.[1], () => {
          fn.set(sum, f32x.fma(floatsOf(input.load(tap)), f32x.splat(load('f32', weight)), sum));
          fn.advance(tap, stepAcross);
          fn.advance(weight, F32_BYTES);
        });
      });
      const values = [floatLanes(sum, loops.lanes), ...operands.map((operand) => operand.load())];
      output.store(emitExpression(fn, formula.expression, values, loops.lanes));
    });
  },
);
