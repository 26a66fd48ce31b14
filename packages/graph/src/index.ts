export type { BackendName, Note } from './backend.ts';
export { createGraph, type GraphBuilder, type Operand, type Output } from './builder.ts';
export type { Graph, Origin, Ref, TensorInfo } from './graph.ts';
export type { AttributesOf, OperatorName } from './operators/table.ts';
export type { ReadOptions } from './reader.ts';
export type { ProfileEntry } from './run/executor.ts';
export type { Input, PictureInput, TensorInput } from './run/inputs.ts';
export { createModel, type Model, type RunOptions } from './run/model.ts';
export { createReferenceBackend } from './run/reference-backend.ts';
