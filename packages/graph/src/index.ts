export { createGraph, type GraphBuilder, type Operand, type Output } from './builder.ts';
export type { Graph, Origin, Ref, TensorInfo } from './graph.ts';
export type { AttributesOf, OperatorName } from './operators/table.ts';
