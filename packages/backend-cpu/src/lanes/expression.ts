// The one emitter of expressions: SIMD where there is an instruction or a routine for it, and else lane by lane.
import type { Expression, Instruction, ScalarType } from '@tensel/ops/internal';
import type { FunctionBuilder } from '../wasm/function.ts';
import { f32x4, i32x4, type Operation, type Vector, v128 } from '../wasm/instructions.ts';
import { isVectorType, joinLanes, type Lanes, laneOf, literalLanes, times, vectorOf } from './lanes.ts';
import { scalarInstruction } from './scalar.ts';
import { logistic, vectorFunctions } from './transcendental.ts';

type Call = Extract<Expression, { kind: 'call' }>;
type Operations = Partial<Record<string, Operation<'v128'>>>;

const TESTS: ReadonlySet<Instruction> = new Set(['equal', 'less', 'lessEqual', 'isNaN', 'isInf']);

function convertVector(value: Vector, from: ScalarType, to: ScalarType): Vector {
  if (to === 'f32') return from === 'u32' ? f32x4.fromIntU(value) : f32x4.fromInt(value);
  if (from === 'f32') return to === 'u32' ? i32x4.fromFloatU(value) : i32x4.fromFloat(value);
  return value;
}

function floatVector(fn: FunctionBuilder, instruction: Instruction, args: Vector[]): Vector | undefined {
  const [x] = args;
  if (instruction === 'isNaN') return f32x4.notEqual(x, x);
  if (instruction === 'isInf') return f32x4.equal(f32x4.abs(x), Infinity);
  if (instruction in vectorFunctions) return vectorFunctions[instruction as keyof typeof vectorFunctions](fn, x);
  return (f32x4 as Operations)[instruction]?.(...args);
}

function integerVector(
  { instruction, args: [, second] }: Call,
  isUnsigned: boolean,
  args: Vector[],
): Vector | undefined {
  if (instruction === 'shiftLeft' || instruction === 'shiftRight') {
    const name = instruction === 'shiftRight' && isUnsigned ? 'shiftRightU' : instruction;
    return second.kind === 'literal' ? v128[name](args[0], Number(second.value)) : undefined;
  }
  if (instruction === 'abs' && isUnsigned) return args[0];
  const name = { smaller: 'min', larger: 'max' }[instruction as string] ?? instruction;
  const operations: Operations = i32x4;
  return ((isUnsigned ? operations[`${name}U`] : undefined) ?? operations[name])?.(...args);
}

/** A test gives its mask. */
function vectorInstruction(fn: FunctionBuilder, node: Call, args: readonly Lanes[]): Vector | undefined {
  if (![node, ...args].every(({ type }) => isVectorType(type))) return undefined;
  const vectors = args.map(vectorOf);
  const [{ type, mask }] = args;
  if (node.instruction === 'select') return v128.select(mask ?? i32x4.notEqual(vectors[0], 0), vectors[1], vectors[2]);
  if (node.instruction === 'convert') return convertVector(vectors[0], type, node.type);
  return type === 'f32' ? floatVector(fn, node.instruction, vectors) : integerVector(node, type === 'u32', vectors);
}

function emitCall(fn: FunctionBuilder, node: Call, args: readonly Lanes[], count: number): Lanes {
  const { type, instruction } = node;
  const vector = vectorInstruction(fn, node, args);
  if (vector) {
    const result = fn.let(vector);
    return TESTS.has(instruction)
      ? { type, count, parts: [i32x4.neg(result)], mask: result }
      : { type, count, parts: [result] };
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

function argumentsOf(node: Expression | undefined, instruction: Instruction): readonly Expression[] {
  return node?.kind === 'call' && node.instruction === instruction ? node.args : [];
}

const isOne = (node: Expression | undefined): boolean => node?.kind === 'literal' && node.value === 1;

/** The `x` of `scale / (1 + e^-x)` in float32, which has a routine of half the length. */
function logisticArgument(node: Expression): Expression | undefined {
  const [one, power] = argumentsOf(argumentsOf(node, 'div')[1], 'add');
  return node.type === 'f32' && isOne(one) ? argumentsOf(argumentsOf(power, 'exp')[0], 'neg')[0] : undefined;
}

export function emitExpression(
  fn: FunctionBuilder,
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
    const share = logistic(fn, vectorOf(emit(x)));
    return { type: 'f32', count, parts: [fn.let(isOne(scale) ? share : f32x4.mul(vectorOf(emit(scale)), share))] };
  };
  return emit(expression);
}
