import { type DType, indicesTo, TenselError, type Tensor } from '@tensel/ops/internal';
import type { Graph } from '../graph.ts';
import type { Lowering, TensorView } from '../plan/lowering.ts';
import { MAX_NODES } from '../reader.ts';
import type { RunTensor } from '../run-tensor.ts';
import type { Fields, Rules } from './attributes.ts';

/**
 * What the builder needs to know of an operator.
 * @internal Only its attributes show to users.
 */
export interface Signature<Attributes> {
  /** How many leading inputs must be given. Later ones may be `undefined`, whatever their type says. */
  readonly required: number;
  readonly attributes?: Rules;
  /** The index of an input that takes an attribute's place, where it is given. */
  readonly overrides?: Readonly<Record<string, number>>;
  /** The dtype of each result. By default there is one result, with the first input's dtype. */
  readonly dtypes?: (inputs: DType[], attributes: Attributes) => DType[];
}

/** An operator that becomes views and primitives once shapes are known. */
export interface LoweredOperator<Attributes> {
  /** The inputs whose values `lower` reads, such as a reshape's shape. The planner sees to it that they are known. */
  readonly staticInputs?: readonly number[];
  readonly lower: (plan: Lowering, inputs: TensorView[], attributes: Attributes) => TensorView | TensorView[];
}

/** An operator that runs between stages, because its results' shapes depend on data. It leaves its inputs unchanged. */
export interface HostOperator<Attributes> {
  readonly run: (inputs: Tensor[], attributes: Attributes, signal?: AbortSignal) => Promise<Tensor[]>;
}

/** Runs one of a node's subgraphs. Its results last until it is run again, and may be given to that run. */
export type RunGraph = (
  graph: Graph,
  inputs: readonly RunTensor[],
  options?: { keepsPlans: boolean },
) => Promise<RunTensor[]>;

/** A branch or a loop. The tensors that it only passes on stay wherever they are. */
export interface ControlOperator<Attributes> {
  readonly control: (
    inputs: RunTensor[],
    attributes: Attributes,
    runGraph: RunGraph,
    signal?: AbortSignal,
  ) => Promise<RunTensor[]>;
  /** Whether its results are new buffers, which the run has to release. */
  readonly createsBuffers?: boolean;
  /** A pass has added it, so it is nothing for the model's notes. */
  readonly isBookkeeping?: boolean;
}

export type Implementation<Attributes> =
  LoweredOperator<Attributes> | HostOperator<Attributes> | ControlOperator<Attributes>;

/** The code for each of a table of signatures. */
export type Implementations<Signatures> = {
  readonly [Name in keyof Signatures]: Signatures[Name] extends Signature<infer Attributes>
    ? Implementation<Attributes>
    : never;
};

/** @internal Only its attributes show to users. */
export type Operator<Attributes = object> = Signature<Attributes> & Implementation<Attributes>;

/** The attributes that these rules describe. With no rules, any object will do. */
type Declared<Given> = [Given] extends [never] ? object : Fields<Given>;

export function operator<Given extends Rules = never>(
  definition: { readonly attributes?: Given } & NoInfer<Operator<Declared<Given>>>,
): Operator<Declared<Given>> {
  return definition;
}

/** For an operator whose code is imported on demand. */
export function signature<Given extends Rules = never>(
  definition: { readonly attributes?: Given } & NoInfer<Signature<Declared<Given>>>,
): Signature<Declared<Given>> {
  return definition;
}

/** For an operator that lowers to as many steps as something counts. */
export function checkUnrolling(count: number, label: string): void {
  if (count > MAX_NODES) throw new TenselError('limit', `${count} ${label} are past the limit of ${MAX_NODES}`);
}

/** The dtypes of an operator that has as many results as an attribute says. */
export function resultsOf(dtype: DType, count: number): DType[] {
  checkUnrolling(count, 'results');
  return indicesTo(count).map(() => dtype);
}
