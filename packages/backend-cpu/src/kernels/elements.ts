// Maps, reductions, scans and lookups, each on the loop nest.
import { combiningInstructions, type Reduction } from '@tensel/ir/internal';
import {
  call,
  convert,
  type Expression,
  isFloatType,
  operand,
  type ScalarType,
  select as selectExpression,
} from '@tensel/ops/internal';
import { emitExpression } from '../lanes/expression.ts';
import {
  assignLanes,
  gatherLanes,
  type Lanes,
  laneAddresses,
  literalLanes,
  storeLanes,
  variableLanes,
  vectorOf,
} from '../lanes/lanes.ts';
import { mulAdd } from '../wasm/features.ts';
import type { FunctionBuilder } from '../wasm/function.ts';
import { constant, i32, load, offsetBy, select, store, type Term, v128 } from '../wasm/instructions.ts';
import type { Formula } from './formula.ts';
import { defineKernel } from './kernel.ts';
import { type Cursor, forEachLanes, type LoopSpec, loopParameters } from './loops.ts';
import { addresses, numbers } from './parameters.ts';

export const mapKernel = defineKernel(
  'map',
  ({ loops }: { loops: LoopSpec; formula: Formula }) => loopParameters(loops, {}),
  (fn, args, { loops, formula: { expression } }) =>
    forEachLanes(fn, args, loops, ([output, ...inputs]) => {
      const operands = inputs.map((input) => input.load());
      output.store(emitExpression(fn, expression, operands, loops.lanes));
    }),
);

function compute(fn: FunctionBuilder, values: Lanes[], build: (...operands: Expression[]) => Expression): Lanes {
  const operands = values.map(({ type }, index) => operand(index, type));
  return emitExpression(fn, build(...operands), values, values[0].count);
}

const splat = (value: Term<'i32'>, count: number): Lanes => ({ type: 'i32', count, parts: [v128.splat(value)] });

type Combining = keyof typeof combiningInstructions;

/** Combines `size` elements that lie `step` bytes apart. A mean divides by `divisor`. */
export const reduceKernel = defineKernel(
  'reduce',
  ({ loops }: { loops: LoopSpec; operation: Combining }) => loopParameters(loops, numbers('size', 'step', 'divisor')),
  (fn, args, { loops, operation }) => {
    const { size, step, divisor } = args.own;
    forEachLanes(fn, args, loops, ([output, input]) => {
      const total = variableLanes(fn, input.load());
      const address = fn.let(input.address);
      fn.forAny(1, size, 1, () => {
        fn.advance(address, step);
        const sum = compute(fn, [total, input.load(address)], (a, b) => call(combiningInstructions[operation], a, b));
        assignLanes(fn, total, sum);
      });
      const divide = (a: Expression, count: Expression): Expression => call('div', a, convert(count, a.type));
      output.store(operation === 'mean' ? compute(fn, [total, splat(divisor, loops.lanes)], divide) : total);
    });
  },
);

export const bestIndexKernel = defineKernel(
  'bestIndex',
  ({ loops }: { loops: LoopSpec; operation: Reduction }) => loopParameters(loops, numbers('size', 'step')),
  (fn, args, { loops, operation }) => {
    const { size, step } = args.own;
    const isMax = operation === 'argMax';
    forEachLanes(fn, args, loops, ([output, input]) => {
      const worst = isFloatType(input.type)
        ? literalLanes(input.type, loops.lanes, isMax ? -Infinity : Infinity)
        : input.load();
      const best = variableLanes(fn, worst);
      const bestIndex = variableLanes(fn, literalLanes('i32', loops.lanes, 0));
      fn.for(0, size, 1, (index) => {
        const value = input.load(fn.let(offsetBy(input.address, index, step)));
        const wins = compute(fn, isMax ? [best, value] : [value, best], (a, b) => call('less', a, b));
        assignLanes(fn, bestIndex, compute(fn, [wins, splat(index, loops.lanes), bestIndex], selectExpression));
        assignLanes(
          fn,
          best,
          compute(fn, [best, value], (a, b) => call(isMax ? 'larger' : 'smaller', a, b)),
        );
      });
      output.store(bestIndex);
    });
  },
);

export const scanKernel = defineKernel(
  'scan',
  ({ loops }: { loops: LoopSpec; operation: Combining }) =>
    loopParameters(loops, numbers('size', 'step', 'outputStep')),
  (fn, args, { loops, operation }) => {
    const { size, step, outputStep } = args.own;
    forEachLanes(fn, args, loops, ([output, input]) => {
      // A long running sum in float32 would drift.
      const wide: ScalarType = input.type === 'f32' ? 'f64' : input.type;
      const total = variableLanes(fn, literalLanes(wide, loops.lanes, operation === 'product' ? 1 : 0));
      fn.for(0, size, 1, (index) => {
        const value = input.load(fn.let(offsetBy(input.address, index, step)));
        const combine = (a: Expression, b: Expression): Expression =>
          call(combiningInstructions[operation], a, convert(b, wide));
        assignLanes(fn, total, compute(fn, [total, value], combine));
        const result = compute(fn, [total], (a) => convert(a, input.type));
        storeLanes(fn, result, fn.let(offsetBy(output.address, index, outputStep)), output.step);
      });
    });
  },
);

/** The input's elements at the indices, which `resolve` may correct. `step` is the bytes from one index to the next. */
function lookUp(
  fn: FunctionBuilder,
  lanes: number,
  input: Cursor,
  indices: Pick<Cursor, 'address' | 'step'>,
  step: Term<'i32'>,
  resolve: (index: Term<'i32'>) => Term<'i32'> = (index) => index,
): Lanes {
  if (indices.step === 'same')
    return input.load(fn.let(offsetBy(input.address, resolve(load('i32', indices.address)), step)));
  const starts = laneAddresses(input.type, lanes, input.address, input.step);
  const addresses = laneAddresses('i32', lanes, indices.address, indices.step).map((address, lane) =>
    offsetBy(starts[lane], resolve(load('i32', address)), step),
  );
  return gatherLanes(fn, input.type, addresses);
}

/** An index out of range is taken as 0 and reported at `fault`: `stepNumber`, which is never 0, then the index. */
export const gatherKernel = defineKernel(
  'gather',
  (loops: LoopSpec) => loopParameters(loops, { ...numbers('size', 'step', 'stepNumber'), ...addresses('fault') }),
  (fn, args, loops) => {
    const { size, step, stepNumber, fault } = args.own;
    const resolve = (term: Term<'i32'>): Term<'i32'> => {
      const given = fn.let(term);
      const index = fn.let(select(i32.less(given, 0), i32.add(given, size), given));
      fn.if(i32.lessEqualU(size, index), () => {
        fn.if(i32.isZero(load('i32', fault)), () => fn.do([store(fault, stepNumber), store(fault, given, 4)]));
        fn.set(index, 0);
      });
      return index;
    };
    forEachLanes(fn, args, loops, ([output, input, indices]) =>
      output.store(lookUp(fn, loops.lanes, input, indices, step, resolve)),
    );
  },
);

const MAX_UNROLLED_TAPS = 4;

/** Takes `tapCount` as an argument where `taps` leaves it open. */
export const resampleKernel = defineKernel(
  'resample',
  ({ loops }: { loops: LoopSpec; taps: number | undefined }) => loopParameters(loops, numbers('step', 'tapCount')),
  (fn, args, { loops, taps }) => {
    const { step, tapCount } = args.own;
    forEachLanes(fn, args, loops, ([output, input, indices, weights]) => {
      const sum = fn.let(constant('v128', 0));
      const addTap = (tap: Term<'i32'> | number): void => {
        const value = lookUp(fn, loops.lanes, input, { ...indices, address: offsetBy(indices.address, tap, 4) }, step);
        fn.set(sum, mulAdd(vectorOf(value), vectorOf(weights.load(offsetBy(weights.address, tap, 4))), sum));
      };
      if (taps === undefined) fn.for(0, tapCount, 1, addTap);
      else for (let tap = 0; tap < taps; tap++) addTap(tap);
      output.store({ type: 'f32', count: loops.lanes, parts: [sum] });
    });
  },
);

export const unrolledTaps = (taps: number): number | undefined => (taps <= MAX_UNROLLED_TAPS ? taps : undefined);
