// For Tensel's own packages. Nothing here is promised to stay.
export { viewOf } from './elementwise.ts';
export * from './errors.ts';
export * from './expression/dtypes.ts';
export * from './expression/expression.ts';
export * from './expression/instructions.ts';
export * from './expression/table.ts';
export { binaryOperationOf, binaryRow } from './images/binary.ts';
export { withSampler } from './images/packing.ts';
export type { Arrays } from './reference/arrays.ts';
export { BAD_INDEX, indexOutOfRange } from './reference/indexing.ts';
export { ascending, combiningInstructions } from './reference/reductions.ts';
export { runStep } from './reference/run-step.ts';
export * from './remember.ts';
export * from './scalar.ts';
export * from './shape.ts';
export * from './step.ts';
export * from './tensor.ts';
export * from './view.ts';
