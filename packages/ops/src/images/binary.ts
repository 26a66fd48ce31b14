import { elementwise } from '../elementwise.ts';
import { invalidInput } from '../errors.ts';
import type { ElementwiseName } from '../expression/table.ts';
import { checkTensor, type DType, isFloat, type Tensor } from '../tensor.ts';

interface BinaryDefinition {
  /** Its number in a `.mnn` file. */
  readonly code: number;
  readonly row: ElementwiseName;
  /** The row for integers, where they differ. */
  readonly integerRow?: ElementwiseName;
}

const binaryOperations = {
  ADD: { code: 0, row: 'add' },
  SUB: { code: 1, row: 'sub' },
  MUL: { code: 2, row: 'mul' },
  DIV: { code: 3, row: 'div' },
  MAX_TEMP: { code: 4, row: 'larger' },
  MIN_TEMP: { code: 5, row: 'smaller' },
  POW: { code: 6, row: 'pow' },
  REALDIV: { code: 7, row: 'div' },
  MINIMUM: { code: 8, row: 'smaller' },
  MAXIMUM: { code: 9, row: 'larger' },
  GREATER: { code: 10, row: 'greater' },
  GREATER_EQUAL: { code: 11, row: 'greaterEqual' },
  LESS: { code: 12, row: 'less' },
  FLOORDIV: { code: 13, row: 'floorDiv' },
  SquaredDifference: { code: 14, row: 'squaredDifference' },
  EQUAL: { code: 15, row: 'equal' },
  LESS_EQUAL: { code: 16, row: 'lessEqual' },
  FLOORMOD: { code: 17, row: 'floorMod' },
  MOD: { code: 19, row: 'fmod', integerRow: 'floorMod' },
  ATAN2: { code: 20, row: 'atan2' },
  LOGICALOR: { code: 21, row: 'or' },
  NOTEQUAL: { code: 22, row: 'notEqual' },
  BITWISE_AND: { code: 23, row: 'bitwiseAnd' },
  BITWISE_OR: { code: 24, row: 'bitwiseOr' },
  BITWISE_XOR: { code: 25, row: 'bitwiseXor' },
  // MNN asks whether any bit differs, so two different true values give 1.
  LOGICALXOR: { code: 26, row: 'notEqual' },
  LEFTSHIFT: { code: 27, row: 'shiftLeft' },
  RIGHTSHIFT: { code: 28, row: 'shiftRight' },
  MUL_SILU: { code: 29, row: 'mulSilu' },
} satisfies Record<string, BinaryDefinition>;

/** MNN's binary operations, under MNN's own names. */
export type BinaryOperation = keyof typeof binaryOperations;

export interface BinaryOptions {
  /** Follows the operation with `v > 0 ? v : 0`, which turns NaN into 0. */
  relu?: boolean;
}

/** The operation that a `.mnn` file means by a number, if there is one. */
export function binaryOperationOf(code: number): BinaryOperation | undefined {
  return (Object.keys(binaryOperations) as BinaryOperation[]).find((name) => binaryOperations[name].code === code);
}

/** The element-wise operator behind an operation. Where its result is `bool`, MNN's is `int32`. */
export function binaryRow(operation: BinaryOperation, dtype: DType): ElementwiseName {
  if (!Object.hasOwn(binaryOperations, operation)) {
    const known = Object.keys(binaryOperations).join(', ');
    invalidInput(`there is no binary operation ${JSON.stringify(operation)}: use ${known}`);
  }
  const { row, integerRow = row }: BinaryDefinition = binaryOperations[operation];
  return isFloat(dtype) ? row : integerRow;
}

/** One of MNN's binary operations, with broadcasting. Comparisons give `int32` 0 or 1. */
export function binary(operation: BinaryOperation, a: Tensor, b: Tensor, { relu = false }: BinaryOptions = {}): Tensor {
  checkTensor(a, `the first operand of ${operation}`);
  const result = elementwise(binaryRow(operation, a.dtype), a, b);
  if (result.dtype !== 'bool') return relu ? elementwise('positivePart', result) : result;
  return { dtype: 'int32', shape: result.shape, data: new Int32Array(result.data as Uint8Array) };
}
