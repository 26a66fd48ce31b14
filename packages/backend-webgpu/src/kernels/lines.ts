// Reductions, softmax and normalisation. A team of threads in one group shares each line along the middle axis.
// WGSL lets a GPU assume that numbers are finite, so nothing here starts from an infinity.
import {
  combiningInstructions,
  createStorage,
  denseView,
  isNarrow,
  type NormStep,
  type ReduceStep,
  type SoftmaxStep,
  type View,
} from '@tensel/ir/internal';
import { call, operand, type ScalarType } from '@tensel/ops/internal';
import { literalCode, wgslType } from '../wgsl/expression.ts';
import { repeat } from '../wgsl/shader.ts';
import { declareStore, storesVectors } from './epilogue.ts';
import { type Kernel, type StepDispatch, writeDense } from './kernel.ts';

const WANTED_THREADS = 65536;
const LEAST_ITERATIONS = 4;
/** Past this many elements a thread, a reduction of few lines takes two dispatches. */
const MOST_ITERATIONS = 32;
/** Adjacent lines that a group keeps together, so that it reads whole sectors of memory. */
const LEAST_LINES = 8;

function teamSizeFor(kernel: Kernel, lines: number, size: number, inner: number): number {
  const most = Math.min(kernel.groupSize / Math.min(inner, LEAST_LINES), size / LEAST_ITERATIONS);
  let team = 1;
  // Along adjacent elements, a team is also what makes the reads adjacent.
  while (team * 2 <= most && (lines * team < WANTED_THREADS || (inner === 1 && team < 32))) team *= 2;
  return team;
}

/** Declares `combine(a, b)` for one of the operations that reductions, scans and scatters have. */
export function declareCombine(
  kernel: Kernel,
  operation: keyof typeof combiningInstructions,
  type: ScalarType,
  name = 'combine',
): void {
  kernel.define(name, [type, type], call(combiningInstructions[operation], operand(0, type), operand(1, type)));
}

/** The code that works on lines is written with these. */
interface Team {
  /** The line's first value. */
  readonly first: string;
  /** Runs a statement for each `value` that falls to the thread, at `index` of the line and `place` of the input. */
  each(statement: string): string;
  /** The same for `values`, which are four from `index` on. The line's elements are adjacent, and in whole quads. */
  eachQuad(statement: string): string;
  /** Declares a variable that joins `start` and the `term` of every value on the line. Every member gets the result. */
  fold(variable: string, start: string, combine: (a: string, b: string) => string, term?: string): string;
}

interface Lines {
  input: View;
  /** The WGSL type of what the team merges. */
  merged: string;
  /** Each line is cut into this many, which count as lines of their own. */
  pieces?: number;
}

/** `write` gives the body, which knows its `line`, and whether it `leads` the team. */
function teamKernel(kernel: Kernel, { input, merged, pieces = 1 }: Lines, write: (team: Team) => string): StepDispatch {
  const [outer, size, inner = 1] = input.shape;
  const span = Math.ceil(size / pieces);
  const lines = outer * pieces * inner;
  const team = teamSizeFor(kernel, lines, span, inner);
  const groupLines = kernel.groupSize / team;
  const [memberStep, lineStep] = inner === 1 ? [1, team] : [groupLines, 1];
  const read = kernel.reader(input.storage);
  kernel.declare(`var<workgroup> shares: array<${merged}, ${kernel.groupSize}>;`);

  const each = (statement: string): string => `
    for (var index = piece * span + member; index < end; index += team) {
      let place = (block * size + index) * inner + lane;
      let value = ${read('offset + place')};
      ${statement}
    }`;
  const eachQuad = (statement: string): string => `
    for (var index = 4 * member; index < end; index += 4 * team) {
      let values = vec4(${repeat(4, (lane) => read(`offset + block * size + index + ${lane}`), ',')});
      ${statement}
    }`;
  const fold: Team['fold'] = (variable, start, combine, term = 'value') => `
    var ${variable} = ${start};
    ${each(`${variable} = ${combine(variable, term)};`)}
    workgroupBarrier();
    shares[local] = ${variable};
    for (var reach = team >> 1; reach > 0; reach >>= 1) {
      workgroupBarrier();
      if (member < reach) { shares[local] = ${combine('shares[local]', 'shares[local + reach * memberStep]')}; }
    }
    workgroupBarrier();
    ${variable} = shares[local - member * memberStep];`;
  const body = `
    ${kernel.ints({ size, inner, span, lines, team, groupLines, memberStep, lineStep, offset: input.offset })}
    let member = (local / memberStep) & (team - 1);
    let line = group * groupLines + ((local / lineStep) & (groupLines - 1));
    let leads = member == 0 && line < lines;
    ${kernel.unravel('line', { lane: inner, piece: pieces }, 'block')}
    let end = select(0, min(size, (piece + 1) * span), line < lines);
    ${write({ first: read('offset + select(0, block * size * inner + lane, line < lines)'), each, eachQuad, fold })}`;
  return kernel.forEachGroup(Math.ceil(lines / groupLines), body);
}

function writeResult(kernel: Kernel, output: View, value: string): string {
  return `if (leads) { ${writeDense(kernel, output, 'line', value)} }`;
}

function searchKernel(kernel: Kernel, input: View, output: View, wantsLargest: boolean): StepDispatch {
  const { type } = input.storage;
  const keyType = type === 'f32' ? 'i32' : wgslType(type);
  kernel.declare(`struct Found { key: ${keyType}, index: i32 }
    fn better(a: Found, b: Found) -> Found {
      if (b.key ${wantsLargest ? '>' : '<'} a.key || (b.key == a.key && b.index < a.index)) { return b; }
      return a;
    }`);
  // NaN counts as the infinity that loses.
  const keyOf = (value: string): string =>
    type === 'f32' ? `select(orderOf(${value}), ${wantsLargest ? '-' : ''}0x7f800000, isNaN(${value}))` : value;
  return teamKernel(
    kernel,
    { input, merged: 'Found' },
    ({ first, fold }) => `
      ${fold('best', `Found(${keyOf(first)}, 0)`, (a, b) => `better(${a}, ${b})`, `Found(${keyOf('value')}, index)`)}
      ${writeResult(kernel, output, 'best.index')}`,
  );
}

export function reduceKernel(kernel: Kernel, { operation, inputs: [input], output }: ReduceStep): StepDispatch[] {
  if (operation === 'argMax' || operation === 'argMin')
    return [searchKernel(kernel, input, output, operation === 'argMax')];
  const [outer, size, inner] = input.shape;
  const { type } = input.storage;

  const pass = (own: Kernel, source: View, target: View, pieces: number, divisor: number): StepDispatch => {
    declareCombine(own, operation, type);
    const isExtreme = operation === 'max' || operation === 'min';
    const neutral = isExtreme ? undefined : literalCode(own, operation === 'product' ? 1 : 0, type);
    return teamKernel(
      own,
      { input: source, merged: wgslType(type), pieces },
      ({ first, fold }) => `
        ${fold('total', neutral ?? first, (a, b) => `combine(${a}, ${b})`)}
        ${writeResult(own, target, operation === 'mean' ? `divideClosely(total, ${own.float(divisor)})` : 'total')}`,
    );
  };

  const iterations = size / teamSizeFor(kernel, outer * inner, size, inner);
  if (iterations <= MOST_ITERATIONS || outer * inner >= WANTED_THREADS) return [pass(kernel, input, output, 1, size)];
  const pieces = Math.ceil(Math.min(iterations / (2 * LEAST_ITERATIONS), Math.sqrt(size)));
  const partial = denseView(createStorage(type, outer * pieces * inner), [outer, pieces, inner]);
  return [pass(kernel, input, partial, pieces, 1), pass(kernel.sibling(), partial, output, 1, size)];
}

const plus = (a: string, b: string): string => `${a} + ${b}`;

function rowKernel(kernel: Kernel, input: View, write: (team: Team) => string): StepDispatch[] {
  return [teamKernel(kernel, { input, merged: 'f32' }, write)];
}

/** A score of -Infinity, as a mask leaves it, is told by its bits. A row of nothing else gives NaN. */
export function softmaxKernel(kernel: Kernel, step: SoftmaxStep): StepDispatch[] {
  const isMasked = 'bitcast<u32>(value) == 0xff800000u';
  const lowest = '-0x1.fffffep127f';
  const weight = `select(exp(value - largest), 0f, ${isMasked})`;
  const prepare = ({ fold }: Team): string => `
    ${fold('largest', lowest, (a, b) => `max(${a}, ${b})`, `select(value, ${lowest}, ${isMasked})`)}
    ${fold('total', '0f', plus, weight)}`;
  const share = step.log
    ? `select(value - largest - log(total), value, ${isMasked} && !isNaN(total))`
    : `${weight} / total`;
  const result = `select(${share}, ${kernel.float(Number.NaN)}, magnitude(total) == 0)`;
  return rowKernel(
    kernel,
    step.inputs[0],
    (team) => prepare(team) + team.each(writeDense(kernel, step.output, 'place', result)),
  );
}

export function normKernel(kernel: Kernel, step: NormStep): StepDispatch[] {
  const prepare = ({ fold }: Team): string => `
    ${step.centred ? `${fold('mean', '0f', plus)} mean = divideClosely(mean, f32(size));` : 'var mean = 0f;'}
    ${fold('squares', '0f', plus, '(value - mean) * (value - mean)')}
    let scale = inverseSqrt(squares / f32(size) + ${kernel.float(step.epsilon)});`;
  // Narrow elements would otherwise take two atomic operations each.
  const width = isNarrow(step.output.storage.format) && storesVectors(step) ? 4 : 1;
  declareStore(kernel, step, width);
  const store = ({ each, eachQuad }: Team): string =>
    width === 4
      ? eachQuad('store(line, index, (values - mean) * scale);')
      : each('store(line, index, (value - mean) * scale);');
  return rowKernel(kernel, step.inputs[0], (team) => prepare(team) + store(team));
}
