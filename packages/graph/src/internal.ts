// For Tensel's own packages. Nothing here is promised to stay.
export type { AttributeArgument } from './builder.ts';
export { constantRef, storedForm } from './constant-ref.ts';
export type { Finding } from './fusions/fusion.ts';
export * from './graph.ts';
export { reshaped } from './operators/layout.ts';
export { importCode, loadOperators } from './operators/load.ts';
export * from './options.ts';
export * from './packed-integers.ts';
export { findFusions } from './passes/simplify.ts';
export * from './quantization/pack-levels.ts';
export * from './reader.ts';
export * from './reading/compounds.ts';
export * from './reading/node-builder.ts';
export * from './reading/reading.ts';
export { labelled, pictureOptionsFor } from './run/inputs.ts';
export { describePorts, openModel } from './run/model.ts';
export { Overrides } from './run/overrides.ts';
export { textsOf } from './run/texts.ts';
