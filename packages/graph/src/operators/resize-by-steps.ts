// Resizes an axis that is too long for a table. Steps compute the sampler's formula for one piece of it after another,
// in float64, since float32 cannot place a sample among millions.

import { copyStep, isDense, sliceAxis } from '@tensel/ir/internal';
import { call, convert, type Expression, literal, operand, select } from '@tensel/ops/internal';
import type { ResizeFormula } from '@tensel/sampler/internal';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { mapAxis } from './layout.ts';
import { checkUnrolling } from './operator.ts';
import { polynomialAt } from './polynomial.ts';
import { countTo } from './positions.ts';
import { reduce } from './reduction.ts';

/** The taps of all the outputs of one piece. */
const PIECE_TAPS = 2 ** 18;

/** A longer sum drifts in float32, so more taps are added up in groups of so many. */
const GROUP_TAPS = 256;

const toFloat32 = (value: Expression): Expression => convert(convert(value, 'f32'), 'f64');
const clamp = (element: Expression, last: Expression): Expression => call('smaller', call('larger', 0, element), last);

/** Numbers that follow the sizes, which therefore stay out of the generated code. */
function scalars(plan: Lowering, ...values: number[]): TensorView[] {
  return values.map((value) => plan.filled('float64', [], value));
}

/** Where the outputs `first + counting` lie in the input. */
function positionsOf(plan: Lowering, counting: TensorView, first: number, { line }: ResizeFormula): TensorView {
  // `emit` would work this out at planning, and so all that follows: the plan would hold the whole table after all.
  const outputs = plan.allocate('float64', counting.shape);
  plan.append({ kind: 'map', inputs: [counting], output: outputs, expression: convert(operand(0, 'i32'), 'f64') });
  const numbers = scalars(plan, first + line.shift, line.multiplier, line.divisor, line.centring, line.offset);
  return plan.compute('float64', [outputs, ...numbers], (output, shift, multiplier, divisor, centring, offset) => {
    const scaled = call('add', centring, call('div', call('mul', call('add', output, shift), multiplier), divisor));
    return line.isFloat32 ? toFloat32(call('add', toFloat32(scaled), offset)) : call('add', scaled, offset);
  });
}

function nearestIndices(plan: Lowering, positions: TensorView, { nearest, line, size }: ResizeFormula): TensorView {
  const { round, bias, snapsToFloat32 } = nearest as NonNullable<typeof nearest>;
  return plan.compute('int32', [positions, ...scalars(plan, size - 1)], (position, last) => {
    const biased = call('add', snapsToFloat32 ? toFloat32(position) : position, bias);
    return convert(clamp(call(round, line.isFloat32 ? toFloat32(biased) : biased), last), 'i32');
  });
}

function kernelAt(distance: Expression, { kernel }: ResizeFormula): Expression {
  const beyond = literal(0, distance.type);
  return kernel.polynomials.reduceRight(
    (farther, polynomial, index) =>
      select(call('less', distance, index + 1), polynomialAt(distance, polynomial), farther),
    beyond,
  );
}

/** The indices and weights `[outputs, taps]` of a piece, where `tapNumbers` counts the taps. */
function tapsOf(plan: Lowering, given: TensorView, tapNumbers: TensorView, formula: ResizeFormula): TensorView[] {
  const { size, stretch, excludeOutside, shiftsNegative } = formula;
  const shifted = (at: Expression): Expression =>
    select(call('less', at, 0), call('add', at, call('sub', call('trunc', at), call('floor', at))), at);
  const positions = shiftsNegative ? plan.compute('float64', [given], shifted) : given;
  const [reach, width, lastElement] = scalars(plan, formula.reach, stretch, size - 1);
  const before = plan.map('floor', plan.map('sub', positions, reach));
  const [centres, starts] = [positions, before].map((value) => plan.reshape(value, [...value.shape, 1]));
  const elementAt = (start: Expression, tap: Expression): Expression =>
    call('add', start, convert(call('add', tap, 1), 'f64'));

  const operands = [centres, starts, tapNumbers, lastElement];
  const weights = plan.compute('float32', [...operands, width], (centre, start, tap, last, scale) => {
    const element = elementAt(start, tap);
    const weight = kernelAt(call('div', call('abs', call('sub', element, centre)), scale), formula);
    return convert(excludeOutside ? select(call('equal', element, clamp(element, last)), weight, 0) : weight, 'f32');
  });
  // A tap without weight reads the nearest element, so that it brings in no NaN from beyond the kernel.
  const indices = plan.compute('int32', [...operands, weights], (centre, start, tap, last, weight) => {
    const element = select(call('equal', weight, 0), call('roundEven', centre), elementAt(start, tap));
    return convert(clamp(element, last), 'i32');
  });
  if (stretch === 1 && !excludeOutside) return [indices, weights];
  const totals = reduce(plan, weights, [1], 'sum');
  return [indices, plan.map('where', plan.map('equal', totals, 0), 0, plan.map('div', weights, totals))];
}

/** Fills a dense output from tables `[outputs, taps]`, whose taps are one group or several whole ones. */
function emitResample(plan: Lowering, input: TensorView, tables: TensorView[], output: TensorView): void {
  const [outer, count, inner] = output.shape;
  const [, taps] = tables[0].shape;
  const groups = Math.ceil(taps / GROUP_TAPS);
  const [indices, weights] = tables.map((table) => plan.denseAs(table, [count * groups, taps / groups]));
  const factors = input.dtype === 'float64' ? plan.cast(weights, input.dtype) : weights;
  const sums = groups === 1 ? output : plan.allocate(input.dtype, [outer, count * groups, inner]);
  plan.emit({ kind: 'resample', inputs: [input, indices, factors], output: sums });
  if (groups === 1) return;
  const grouped = plan.reshape(sums, [outer * count, groups, inner]);
  plan.emit({
    kind: 'reduce',
    operation: 'sum',
    inputs: [grouped],
    output: plan.reshape(output, [outer * count, inner]),
  });
}

export function resizeBySteps(
  plan: Lowering,
  x: TensorView,
  axis: number,
  outSize: number,
  formula: ResizeFormula,
): TensorView {
  // Taps past the kernel's reach have no weight.
  const taps = formula.taps > GROUP_TAPS ? Math.ceil(formula.taps / GROUP_TAPS) * GROUP_TAPS : formula.taps;
  const pieceLength = Math.min(outSize, Math.ceil(PIECE_TAPS / taps));
  checkUnrolling(Math.ceil(outSize / pieceLength), 'pieces of a resize');
  const counting = countTo(plan, pieceLength);
  const tapNumbers = countTo(plan, taps);
  return mapAxis(plan, x, axis, outSize, (input, whole) => {
    for (let first = 0; first < outSize; first += pieceLength) {
      const count = Math.min(pieceLength, outSize - first);
      const positions = positionsOf(plan, sliceAxis(counting, 0, 0, count), first, formula);
      const target = sliceAxis(whole, 1, first, count);
      const output = isDense(target) ? target : plan.allocate(x.dtype, target.shape);
      if (formula.nearest) {
        plan.emit({ kind: 'gather', inputs: [input, nearestIndices(plan, positions, formula)], output });
      } else {
        emitResample(plan, input, tapsOf(plan, positions, tapNumbers, formula), output);
      }
      if (output !== target) plan.emit(copyStep(output, target));
    }
  });
}
