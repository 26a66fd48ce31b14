import { type DType, TenselError, type WideTensor } from '@tensel/ops/internal';
import type { Graph } from '../graph.ts';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { MAX_NODES } from '../reader.ts';
import type { RunTensor } from '../run-tensor.ts';

interface Signature<Attributes> {
  /** How many leading inputs must be given. Later ones may be `undefined`, whatever their type says. */
  readonly required: number;
  /** The dtype of each result. By default there is one result, with the first input's dtype. */
  readonly dtypes?: (inputs: DType[], attributes: Attributes) => DType[];
}

/** An operator that becomes views and primitives once shapes are known. */
export interface LoweredOperator<Attributes> extends Signature<Attributes> {
  /** The inputs whose values `lower` reads, such as a reshape's shape. The planner sees to it that they are known. */
  readonly staticInputs?: readonly number[];
  readonly lower: (plan: Lowering, inputs: TensorView[], attributes: Attributes) => TensorView | TensorView[];
}

/** An operator that runs between stages, because its results' shapes depend on data. It leaves its inputs unchanged. */
export interface HostOperator<Attributes> extends Signature<Attributes> {
  readonly run: (inputs: WideTensor[], attributes: Attributes) => WideTensor[];
}

/** Runs one of a node's subgraphs. Its results last until it is run again, and may be given to that run. */
export type RunGraph = (graph: Graph, inputs: readonly RunTensor[]) => Promise<RunTensor[]>;

/** A branch or a loop. The tensors that it only passes on stay wherever they are. */
export interface ControlOperator<Attributes> extends Signature<Attributes> {
  readonly control: (inputs: RunTensor[], attributes: Attributes, runGraph: RunGraph) => Promise<RunTensor[]>;
}

/** @internal Only its attributes show to users. */
export type Operator<Attributes = object> =
  LoweredOperator<Attributes> | HostOperator<Attributes> | ControlOperator<Attributes>;

export function operator<Attributes = object>(definition: Operator<Attributes>): Operator<Attributes> {
  return definition;
}

/** For an operator that lowers to as many steps as something counts. */
export function checkUnrolling(count: number, label: string): void {
  if (count > MAX_NODES) throw new TenselError('limit', `${count} ${label} are past the limit of ${MAX_NODES}`);
}
