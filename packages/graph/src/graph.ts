import type { DType, Expression, WideTensor } from '@tensel/ops/internal';
import type { OperatorName } from './operators/table.ts';

/** One tensor of a graph. Its identity ties the node that makes it to those that use it. */
export interface Ref {
  readonly dtype: DType;
  readonly constant?: WideTensor;
}

export interface TensorInfo {
  readonly name: string;
  readonly dtype: DType;
  /** `null` for a size, or for a whole shape, that the model leaves open. */
  readonly shape: (number | null)[] | null;
}

export interface Port extends TensorInfo {
  /** The sizes in `shape` are only those that the model was saved with: an input may have others. */
  readonly resizable?: boolean;
  readonly ref: Ref;
}

/** The node of the model file that a graph node comes from, for messages and profiles. */
export interface Origin {
  readonly name: string;
  readonly operator: string;
}

/** Element-wise nodes that a node has taken in, as one expression of its result. */
export interface Activation {
  readonly expression: Expression;
  /** The fewest axes that the result has, since the nodes' scalars broadcast. */
  readonly rank: number;
  /** Of all the nodes, the first included. */
  readonly origins: readonly Origin[];
  /** Operand 1 of the expression: a tensor that is added to the result. */
  readonly residual?: Ref;
}

export interface GraphNode {
  readonly operator: OperatorName;
  readonly inputs: readonly (Ref | undefined)[];
  readonly outputs: readonly Ref[];
  /** Any value here that is a Graph is a subgraph, which may use the refs around it. */
  readonly attributes: Readonly<Record<string, unknown>>;
  readonly origin: Origin;
  /** Only in the nodes that are planned: no pass sees one. */
  readonly activation?: Activation;
}

/**
 * A model: operators in an order in which they can run. It holds no shapes but those of its inputs and outputs.
 * @internal Users only pass it on.
 */
export class Graph {
  constructor(
    readonly inputs: readonly Port[],
    readonly outputs: readonly Port[],
    readonly nodes: readonly GraphNode[],
  ) {}
}

export function describeOrigin({ name, operator }: Origin): string {
  return name ? `node ${JSON.stringify(name)} (${operator})` : `a ${operator} node`;
}

const capturesByGraph = new WeakMap<Graph, Ref[]>();

/** The refs, constants aside, that a graph uses and does not make. */
export function capturesOf(graph: Graph): Ref[] {
  let captures = capturesByGraph.get(graph);
  if (!captures) {
    const own = new Set([...graph.inputs.map((port) => port.ref), ...graph.nodes.flatMap((node) => node.outputs)]);
    const used = new Set([...graph.nodes.flatMap(usesOf), ...graph.outputs.map((port) => port.ref)]);
    captures = [...used].filter((ref) => !own.has(ref) && !ref.constant);
    capturesByGraph.set(graph, captures);
  }
  return captures;
}

/** A node's inputs, and what its subgraphs capture. */
export function usesOf(node: GraphNode): Ref[] {
  const uses = node.inputs.filter((ref) => ref !== undefined);
  for (const value of Object.values(node.attributes)) if (value instanceof Graph) uses.push(...capturesOf(value));
  return uses;
}

/** Drops the nodes that the outputs do not need. */
export function prune({ inputs, outputs, nodes }: Graph): Graph {
  const needed = new Set(outputs.map((port) => port.ref));
  const kept = nodes.toReversed().filter((node) => {
    if (!node.outputs.some((ref) => needed.has(ref))) return false;
    for (const ref of usesOf(node)) needed.add(ref);
    return true;
  });
  return new Graph(inputs, outputs, kept.reverse());
}
