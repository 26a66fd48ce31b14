// For Tensel's own packages. Nothing here is promised to stay.
export * from './errors.ts';
export * from './expression/dtypes.ts';
export * from './expression/evaluate.ts';
export * from './expression/expression.ts';
export * from './expression/instructions.ts';
export * from './expression/table.ts';
export { binaryOperationOf, binaryRow } from './images/binary.ts';
export { withSampler } from './images/packing.ts';
export * from './scalar.ts';
export * from './shape.ts';
export * from './tensor.ts';
export * from './weak-values.ts';
