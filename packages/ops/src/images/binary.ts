import { elementwise } from '../elementwise.ts';
import { invalidInput } from '../errors.ts';
import type { ElementwiseName } from '../expression/table.ts';
import { checkTensor, type DType, isFloat, type Tensor } from '../tensor.ts';

/** The numbers of the operations in a `.mnn` file. */
const binaryCodes = {
  ADD: 0,
  SUB: 1,
  MUL: 2,
  DIV: 3,
  MAX_TEMP: 4,
  MIN_TEMP: 5,
  POW: 6,
  REALDIV: 7,
  MINIMUM: 8,
  MAXIMUM: 9,
  GREATER: 10,
  GREATER_EQUAL: 11,
  LESS: 12,
  FLOORDIV: 13,
  SquaredDifference: 14,
  EQUAL: 15,
  LESS_EQUAL: 16,
  FLOORMOD: 17,
  MOD: 19,
  ATAN2: 20,
  LOGICALOR: 21,
  NOTEQUAL: 22,
  BITWISE_AND: 23,
  BITWISE_OR: 24,
  BITWISE_XOR: 25,
  LOGICALXOR: 26,
  LEFTSHIFT: 27,
  RIGHTSHIFT: 28,
  MUL_SILU: 29,
};

/** MNN's binary operations, under MNN's own names. */
export type BinaryOperation = keyof typeof binaryCodes;

/** By those numbers, so that reading a file needs no names. */
const rows: readonly (ElementwiseName | undefined)[] = [
  'add', // ADD
  'sub', // SUB
  'mul', // MUL
  'div', // DIV
  'larger', // MAX_TEMP
  'smaller', // MIN_TEMP
  'pow', // POW
  'div', // REALDIV
  'smaller', // MINIMUM
  'larger', // MAXIMUM
  'greater', // GREATER
  'greaterEqual', // GREATER_EQUAL
  'less', // LESS
  'floorDiv', // FLOORDIV
  'squaredDifference', // SquaredDifference
  'equal', // EQUAL
  'lessEqual', // LESS_EQUAL
  'floorMod', // FLOORMOD
  undefined,
  'fmod', // MOD
  'atan2', // ATAN2
  'or', // LOGICALOR
  'notEqual', // NOTEQUAL
  'bitwiseAnd', // BITWISE_AND
  'bitwiseOr', // BITWISE_OR
  'bitwiseXor', // BITWISE_XOR
  'notEqual', // LOGICALXOR: MNN asks whether any bit differs, so two different true values give 1
  'shiftLeft', // LEFTSHIFT
  'shiftRight', // RIGHTSHIFT
  'mulSilu', // MUL_SILU
];

export interface BinaryOptions {
  /** Follows the operation with `v > 0 ? v : 0`, which turns NaN into 0. */
  relu?: boolean;
}

/** The operation that a `.mnn` file means by a number, if there is one. */
export function binaryOperationOf(code: number): BinaryOperation | undefined {
  return (Object.keys(binaryCodes) as BinaryOperation[]).find((name) => binaryCodes[name] === code);
}

/** The element-wise operator behind an operation's number. Where its result is `bool`, MNN's is `int32`. */
export function binaryRowAt(code: number, dtype: DType): ElementwiseName | undefined {
  return rows[code] === 'fmod' && !isFloat(dtype) ? 'floorMod' : rows[code];
}

export function binaryRow(operation: BinaryOperation, dtype: DType): ElementwiseName {
  const known = (): string => Object.keys(binaryCodes).join(', ');
  return (
    binaryRowAt(binaryCodes[operation], dtype) ??
    invalidInput(`there is no binary operation ${JSON.stringify(operation)}: use ${known()}`)
  );
}

/** One of MNN's binary operations, with broadcasting. Comparisons give `int32` 0 or 1. */
export function binary(operation: BinaryOperation, a: Tensor, b: Tensor, { relu = false }: BinaryOptions = {}): Tensor {
  checkTensor(a, `the first operand of ${operation}`);
  const result = elementwise(binaryRow(operation, a.dtype), a, b);
  if (result.dtype !== 'bool') return relu ? elementwise('positivePart', result) : result;
  return { dtype: 'int32', shape: result.shape, data: new Int32Array(result.data as Uint8Array) };
}
