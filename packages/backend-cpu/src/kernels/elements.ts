// Maps, reductions, scans and lookups, each on the loop nest.
import { combiningInstructions, type Reduction, widthOf } from '@tensel/ir/internal';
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
import { assignLanes, floatLanes, floatsOf, type Lanes, literalLanes, variableLanes } from '../lanes/lanes.ts';
import { gatherLanes, laneAddresses, loadInteger } from '../lanes/memory.ts';
import { type KernelBuilder, PREFETCH_DISTANCE } from '../vector/builder.ts';
import type { Int, Pointer, Term } from '../vector/code.ts';
import { load } from '../vector/memory.ts';
import { f32x, i32, i32x, min, offsetBy, select, stepped } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { WORD_BYTES } from './address.ts';
import type { Formula } from './formula.ts';
import { defineKernel, type Given } from './kernel.ts';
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

export const copyKernel = defineKernel(
  'copy',
  (loops: LoopSpec) => loopParameters(loops, {}),
  (fn, args, loops) => forEachLanes(fn, args, loops, ([output, input]) => output.store(input.load())),
);

function compute(fn: KernelBuilder, values: Lanes[], build: (...operands: Expression[]) => Expression): Lanes {
  const operands = values.map(({ type }, index) => operand(index, type));
  return emitExpression(fn, build(...operands), values, values[0].count);
}

const splat = (value: Term<'i32'>, count: number): Lanes => ({ type: 'i32', count, parts: [i32x.splat(value)] });

type Combining = keyof typeof combiningInstructions;

/** Combines `size` elements that lie `step` bytes apart. A mean divides by `divisor`. */
export const reduceKernel = defineKernel(
  'reduce',
  ({ loops }: { loops: LoopSpec; operation: Combining }) => loopParameters(loops, numbers('size', 'step', 'divisor')),
  (fn, args, { loops, operation }) => {
    const { size, step, divisor } = args.own;
    // After a block of short rows comes the next block. Long rows are each read on.
    const distance = select(i32.less(step, PREFETCH_DISTANCE), i32.mul(size, step), PREFETCH_DISTANCE / 4);
    const ahead = fn.target.supports.prefetch && fn.let(distance, 'ahead');
    forEachLanes(fn, args, loops, ([output, input]) => {
      const total = variableLanes(fn, input.load());
      const address = fn.let(input.address);
      fn.forAny(1, size, 1, () => {
        if (ahead) fn.prefetch(offsetBy(address, ahead), 0);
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
        output.store(result, fn.let(offsetBy(output.address, index, outputStep)));
      });
    });
  },
);

/** The input's elements at the indices, which `resolve` brings into range. `step` is the bytes from one index to the next. */
function lookUp(
  fn: KernelBuilder,
  lanes: number,
  input: Cursor,
  indices: Pick<Cursor, 'format' | 'address' | 'step'>,
  step: Term<'i32'>,
  resolve: (index: Term<'i32'>) => Term<'i32'>,
): Lanes {
  if (indices.step === 'same')
    return input.load(fn.let(offsetBy(input.address, resolve(loadInteger(indices.format, indices.address)), step)));
  const starts = laneAddresses(input.format, lanes, input.address, input.step);
  const addresses = laneAddresses(indices.format, lanes, indices.address, indices.step).map((address, lane) =>
    offsetBy(starts[lane], resolve(loadInteger(indices.format, address)), step),
  );
  return gatherLanes(fn, input.format, addresses);
}

/** A table whose rows are the columns of panels, as `steps/panels.ts` lays them out. */
export interface TablePanels {
  readonly width: number;
  /** The elements of one panel. */
  readonly length: number;
}

/** The panel that holds one of so many columns, and its place there. */
export function placeInPanels(
  fn: KernelBuilder,
  column: Term<'i32'>,
  columns: Term<'i32'>,
  width: number,
): [panel: Term<'i32'>, place: Term<'i32'>] {
  const panel = fn.let(i32.divU(column, width), 'panel');
  const firstColumn = min(i32.mul(panel, width), i32.sub(columns, width));
  return [panel, fn.let(i32.sub(column, firstColumn), 'place')];
}

export const INDEX_CHECK = { ...numbers('size', 'stepNumber'), ...addresses('fault') };

/** An index out of range is taken as 0 and reported at `fault`: `stepNumber`, which is never 0, then the index. */
export function checkedIndex(
  fn: KernelBuilder,
  term: Term<'i32'>,
  { size, stepNumber, fault }: Given<typeof INDEX_CHECK>,
): Term<'i32'> {
  const given = fn.let(term);
  const index = fn.let(select(i32.less(given, 0), i32.add(given, size), given));
  fn.if(i32.lessEqualU(size, index), () => {
    fn.if(i32.equal(load('i32', fault), 0), () => {
      fn.store('i32', fault, stepNumber);
      fn.store('i32', fault, given, WORD_BYTES);
    });
    fn.set(index, 0);
  });
  return index;
}

export const gatherKernel = defineKernel(
  'gather',
  ({ loops }: { loops: LoopSpec; panels: TablePanels | undefined }) =>
    loopParameters(loops, { check: INDEX_CHECK, ...numbers('step') }),
  (fn, args, { loops, panels }) => {
    const { check, step } = args.own;
    const resolve = (term: Term<'i32'>): Term<'i32'> => {
      const index = checkedIndex(fn, term, check);
      if (!panels) return index;
      const [panel, place] = placeInPanels(fn, index, check.size, panels.width);
      return fn.let(stepped(place, panel, panels.length));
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
  ({ loops }: { loops: LoopSpec; taps: number | undefined }) =>
    loopParameters(loops, numbers('size', 'step', 'tapCount')),
  (fn, args, { loops, taps }) => {
    const { size, step, tapCount } = args.own;
    // The planner keeps indices in range, but some are computed from data, and no trap would catch a stray one.
    const confine = (term: Term<'i32'>): Term<'i32'> => {
      const index = fn.let(term);
      return select(i32.lessU(index, size), index, 0);
    };
    forEachLanes(fn, args, loops, ([output, input, indices, weights]) => {
      const sum = fn.let(constant('f32x', 0));
      const addTap = (tap: Int): void => {
        const atTap = ({ address, format }: Cursor): Pointer => offsetBy(address, tap, widthOf(format));
        const value = lookUp(fn, loops.lanes, input, { ...indices, address: atTap(indices) }, step, confine);
        fn.set(sum, f32x.fma(floatsOf(value), floatsOf(weights.load(atTap(weights))), sum));
      };
      if (taps === undefined) fn.for(0, tapCount, 1, addTap);
      else for (let tap = 0; tap < taps; tap++) addTap(tap);
      output.store(floatLanes(sum, loops.lanes));
    });
  },
);

export const unrolledTaps = (taps: number): number | undefined => (taps <= MAX_UNROLLED_TAPS ? taps : undefined);
