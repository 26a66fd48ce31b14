import { type DType, TenselError, type WideTensor } from '@tensel/ops/internal';
import type { Graph } from '../graph.ts';
import type { Lowering, Value } from '../plan/lowering.ts';
import { MAX_NODES } from '../reader.ts';

interface Signature<Attributes> {
  /** How many leading inputs must be given. Later ones may be `undefined`, whatever their type says. */
  readonly required: number;
  /** The dtype of each result. By default there is one result, with the first input's dtype. */
  readonly dtypes?: (inputs: DType[], attributes: Attributes) => DType[];
}

/** An operator that becomes views and primitives once shapes are known. */
export interface LoweredOperator<Attributes> extends Signature<Attributes> {
  readonly lower: (plan: Lowering, inputs: Value[], attributes: Attributes) => Value | Value[];
}

export interface HostContext {
  /** Runs one of the node's subgraphs. */
  runGraph(graph: Graph, inputs: readonly WideTensor[]): Promise<WideTensor[]>;
}

/** An operator that runs between stages, because its results' shapes depend on data. It leaves its inputs unchanged. */
export interface HostOperator<Attributes> extends Signature<Attributes> {
  readonly run: (
    inputs: WideTensor[],
    attributes: Attributes,
    context: HostContext,
  ) => WideTensor[] | Promise<WideTensor[]>;
}

/** @internal Only its attributes show to users. */
export type Operator<Attributes = object> = LoweredOperator<Attributes> | HostOperator<Attributes>;

export function operator<Attributes = object>(definition: Operator<Attributes>): Operator<Attributes> {
  return definition;
}

/** For an operator that lowers to as many steps as something counts. */
export function checkUnrolling(count: number, label: string): void {
  if (count > MAX_NODES) throw new TenselError('limit', `${count} ${label} are past the limit of ${MAX_NODES}`);
}
