// For Tensel's own packages. Nothing here is promised to stay.
export * from './backend.ts';
export type { AttributeArgument } from './builder.ts';
export * from './gpu.ts';
export * from './graph.ts';
export * from './plan/cost.ts';
export { blame } from './plan/lower-node.ts';
export * from './plan/memory.ts';
export * from './plan/plan.ts';
export * from './plan/ranges.ts';
export * from './reader.ts';
export * from './reading/compounds.ts';
export * from './reading/node-builder.ts';
export * from './reading/reading.ts';
export * from './run/executor.ts';
export { checkOptions, labelled, pictureOptionsFor } from './run/inputs.ts';
export * from './run/pause.ts';
export * from './run/reference-backend.ts';
export * from './run/turns.ts';
