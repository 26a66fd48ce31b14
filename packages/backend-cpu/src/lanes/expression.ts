// The one emitter of expressions: SIMD where there is an instruction or a routine for it, and else lane by lane.
import { argumentsOf, type Expression, type Instruction, isFloatType, type ScalarType } from '@tensel/ops/internal';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Floats, Ints, Mask, Term } from '../vector/code.ts';
import { f32x, i32x, select } from '../vector/operations.ts';
import {
  floatLanes,
  floatsOf,
  isVectorType,
  joinLanes,
  type Lanes,
  laneOf,
  literalLanes,
  times,
  vectorOf,
} from './lanes.ts';
import { scalarInstruction } from './scalar.ts';
import { logistic, vectorFunctions } from './transcendental.ts';

type Call = Extract<Expression, { kind: 'call' }>;
type Operations = Partial<Record<string, (...args: Term[]) => Term>>;

/** Added to a whole number of less than 2^22, it leaves that number in the low bits of the sum. */
const WHOLE_NUMBER_SHIFT = 1.5 * 2 ** 23;
const WHOLE_NUMBER_BITS = 0x4b400000;
const ROUNDINGS: readonly Instruction[] = ['roundEven', 'floor', 'ceil', 'trunc'];

/** Whether a float has no fraction, if it is finite. */
function isWhole(node: Expression): boolean {
  if (node.kind !== 'call') return node.kind === 'literal' && Number.isInteger(node.value);
  if (node.instruction === 'convert') return !isFloatType(node.args[0].type);
  return ROUNDINGS.includes(node.instruction) || (node.instruction === 'add' && node.args.every(isWhole));
}

/** Whether it is a whole number clamped as quantising does it, which also leaves no NaN. */
function isLevel(node: Expression): boolean {
  const [highest, raised] = argumentsOf(node, 'smaller');
  const [lowest, value] = argumentsOf(raised, 'larger');
  const isBound = (bound: Expression): boolean =>
    bound.kind === 'literal' && isWhole(bound) && Math.abs(Number(bound.value)) < 2 ** 22;
  return node.type === 'f32' && value !== undefined && isBound(highest) && isBound(lowest) && isWhole(value);
}

/** Two instructions, where a conversion that saturates takes six. */
function levelsToIntegers(levels: Floats): Ints {
  return i32x.sub(i32x.fromBits(f32x.add(levels, WHOLE_NUMBER_SHIFT)), WHOLE_NUMBER_BITS);
}

function convertVector(value: Term, from: ScalarType, to: ScalarType): Term {
  if (to === 'f32') return (from === 'u32' ? f32x.fromI32U : f32x.fromI32)(value as Ints);
  if (from === 'f32') return (to === 'u32' ? i32x.fromF32U : i32x.fromF32)(value as Floats);
  return value;
}

function floatVector(fn: KernelBuilder, instruction: Instruction, args: Floats[]): Term | undefined {
  const [x] = args;
  if (instruction === 'isNaN') return f32x.notEqual(x, x);
  if (instruction === 'isInf') return f32x.equal(f32x.abs(x), Infinity);
  if (instruction in vectorFunctions) return vectorFunctions[instruction as keyof typeof vectorFunctions](fn, x);
  return fn.routines[instruction]?.(fn, ...args) ?? (f32x as unknown as Operations)[instruction]?.(...args);
}

function integerVector({ instruction, args: [, second] }: Call, isUnsigned: boolean, args: Ints[]): Term | undefined {
  if (instruction === 'shiftLeft' || instruction === 'shiftRight') {
    const name = instruction === 'shiftRight' && isUnsigned ? 'shiftRightU' : instruction;
    return second.kind === 'literal' ? i32x[name](args[0], Number(second.value)) : undefined;
  }
  if (instruction === 'abs' && isUnsigned) return args[0];
  const name = { smaller: 'min', larger: 'max' }[instruction as string] ?? instruction;
  const operations = i32x as unknown as Operations;
  return ((isUnsigned ? operations[`${name}U`] : undefined) ?? operations[name])?.(...args);
}

/** A test gives its mask. */
function vectorInstruction(fn: KernelBuilder, node: Call, args: readonly Lanes[]): Term | undefined {
  if (![node, ...args].every(({ type }) => isVectorType(type))) return undefined;
  const vectors = args.map(vectorOf);
  const [{ type, mask }] = args;
  if (node.instruction === 'select')
    return select(mask ?? i32x.notEqual(vectors[0] as Ints, 0), vectors[1], vectors[2]);
  if (node.instruction === 'convert' && node.type === 'i32' && isLevel(node.args[0]))
    return levelsToIntegers(vectors[0] as Floats);
  if (node.instruction === 'convert') return convertVector(vectors[0], type, node.type);
  return type === 'f32'
    ? floatVector(fn, node.instruction, vectors as Floats[])
    : integerVector(node, type === 'u32', vectors as Ints[]);
}

function emitCall(fn: KernelBuilder, node: Call, args: readonly Lanes[], count: number): Lanes {
  const { type, instruction } = node;
  const vector = vectorInstruction(fn, node, args);
  if (vector) {
    const result = fn.let(vector);
    if (result.type !== 'mask') return { type, count, parts: [result] };
    return { type, count, parts: [i32x.fromMask(result as Mask)], mask: result as Mask };
  }
  const from = args[args.length - 1].type;
  const values = times(count, (lane) =>
    scalarInstruction(
      fn,
      instruction,
      from,
      type,
      args.map((argument) => laneOf(argument, lane)),
    ),
  );
  return joinLanes(fn, type, values);
}

const isOne = (node: Expression | undefined): boolean => node?.kind === 'literal' && node.value === 1;

/** The `x` of `scale / (1 + e^-x)` in float32, which has a routine of half the length. */
function logisticArgument(node: Expression): Expression | undefined {
  const [one, power] = argumentsOf(argumentsOf(node, 'div')[1], 'add');
  return node.type === 'f32' && isOne(one) ? argumentsOf(argumentsOf(power, 'exp')[0], 'neg')[0] : undefined;
}

export function emitExpression(
  fn: KernelBuilder,
  expression: Expression,
  operands: readonly Lanes[],
  count: number,
): Lanes {
  const emitted = new Map<Expression, Lanes>();
  const emit = (node: Expression): Lanes => {
    if (node.kind === 'operand') return { ...operands[node.index], count };
    if (node.kind === 'literal') return literalLanes(node.type, count, node.value);
    const value = emitted.get(node) ?? emitLogistic(node) ?? emitCall(fn, node, node.args.map(emit), count);
    emitted.set(node, value);
    return value;
  };
  const emitLogistic = (node: Call): Lanes | undefined => {
    const x = logisticArgument(node);
    if (!x) return undefined;
    const [scale] = node.args;
    const share = logistic(fn, floatsOf(emit(x)));
    return floatLanes(fn.let(isOne(scale) ? share : f32x.mul(floatsOf(emit(scale)), share)), count);
  };
  return emit(expression);
}
