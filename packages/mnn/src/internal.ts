// For Tensel's own packages. Nothing here is promised to stay.
import { binaryOperationOf, indicesTo } from '@tensel/ops/internal';
import { translators } from './operators/table.ts';
import { ELTWISE_KINDS, REDUCTION_KINDS, UNARY_KINDS } from './parameters.ts';

export { decode, type Field, type Schema } from './flatbuffers.ts';
export { type Net, netSchema, type Op, typeNames, typeOf } from './schema.ts';

/** The operators that the reader takes, under MNN's names. */
export const operatorNames: readonly string[] = ['Input', ...Object.keys(translators)].sort();

/** The kinds of those operators that have several. */
export const operatorKinds: Readonly<Record<string, readonly string[]>> = {
  BinaryOp: indicesTo(64).flatMap((code) => binaryOperationOf(code) ?? []),
  Eltwise: ELTWISE_KINDS,
  Reduction: REDUCTION_KINDS,
  UnaryOp: UNARY_KINDS,
};
export { outlineMnn } from './outline.ts';
