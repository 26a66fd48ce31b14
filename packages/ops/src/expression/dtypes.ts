// Rows know six scalar types. This is where the twelve dtypes meet them.
import { invalidInput } from '../errors.ts';
import { isFloatType, scalarTypes } from '../scalar.ts';
import { type DType, isFloat } from '../tensor.ts';
import { call, convert, type Expression } from './expression.ts';
import { type ElementwiseName, elementwiseRows, type Row } from './table.ts';

function wrap(value: Expression, dtype: DType): Expression {
  if (dtype === 'uint8' || dtype === 'uint16') return call('and', value, dtype === 'uint8' ? 0xff : 0xffff);
  if (dtype !== 'int8' && dtype !== 'int16') return value;
  const unusedBits = dtype === 'int8' ? 24 : 16;
  return call('shiftRight', call('shiftLeft', value, unusedBits), unusedBits);
}

export function castExpression(value: Expression, to: DType): Expression {
  if (to === 'bool') return call('xor', call('equal', value, 0), 1);
  if (to === 'float16')
    return convert(call('roundToHalf', isFloatType(value.type) ? value : convert(value, 'f32')), 'f32');
  return wrap(convert(value, scalarTypes[to]), to);
}

/** The dtype that a row's operands share, which bare numbers beside them take too. */
export function sharedDType(name: ElementwiseName, dtypes: readonly (DType | undefined)[]): DType {
  const row: Row = elementwiseRows[name];
  if (dtypes.length !== row.operands) invalidInput(`${name} takes ${row.operands} operands, not ${dtypes.length}`);
  let shared: DType | undefined;
  for (let index = 0; index < dtypes.length; index++) {
    const dtype = dtypes[index];
    if (!dtype || index === row.independent) continue;
    shared ??= dtype;
    if (scalarTypes[dtype] !== scalarTypes[shared]) {
      invalidInput(`${name} takes operands of one dtype, not ${shared} and ${dtype}`);
    }
  }
  shared ??= 'float32';
  if (row.domain === 'integer' && isFloat(shared)) invalidInput(`${name} takes integers, not ${shared}`);
  return shared;
}

export function resultDType(name: ElementwiseName, shared: DType): DType {
  const row: Row = elementwiseRows[name];
  return row.result ?? shared;
}

/** A row's expression for operands of the `shared` dtype. */
export function rowExpression(name: ElementwiseName, shared: DType, operands: readonly Expression[]): Expression {
  const row: Row = elementwiseRows[name];
  const throughFloat = row.domain === 'float' && !isFloat(shared);
  const value = row.expression(...(throughFloat ? operands.map((item) => convert(item, 'f64')) : operands));
  const dtype = resultDType(name, shared);
  return wrap(convert(value, scalarTypes[dtype]), dtype);
}
