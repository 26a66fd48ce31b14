import type { Note, Origin } from '@tensel/ir/internal';
import type { DType, WideTensor } from '@tensel/ops/internal';

/** One tensor of a graph. Its identity ties the node that makes it to those that use it. */
export interface Ref {
  readonly dtype: DType;
  readonly constant?: WideTensor;
}

/** A tensor that stands for text or for maps, as `PortInfo` describes. */
export interface Labelled extends Ref {
  readonly labels?: readonly string[];
}

export interface TensorInfo {
  readonly name: string;
  readonly dtype: DType;
  /** `null` for a size, or for a whole shape, that the model leaves open. */
  readonly shape: (number | null)[] | null;
}

/** An input or output of a model. */
export interface PortInfo extends TensorInfo {
  /** Each size's name in the file, or `null`. Where the shape is `null`, so is this. */
  readonly axes: (string | null)[] | null;
  /** Where a TFLite file says what the integers stand for: `(integer - zeroPoint) * scale`. */
  readonly quantization?: { readonly scale: number; readonly zeroPoint: number };
  /**
   * Present on an output that the file has as text or as maps. For text the output is int64, and holds indices into
   * this list. For maps it is float32, and has a column for each label.
   */
  readonly labels?: string[];
}

export interface Port extends TensorInfo {
  /** The sizes in `shape` are only those that the model was saved with: an input may have others. */
  readonly resizable?: boolean;
  readonly quantization?: PortInfo['quantization'];
  /** Nor need an input have the rank of `shape`. */
  readonly takesAnyRank?: boolean;
  /** A run may leave the input out, which then has `ABSENT_SHAPE`. */
  readonly isOptional?: boolean;
  readonly ref: Ref;
}

/** An optional without a value is an empty tensor of this shape, so it passes through branches and loops like any other. */
export const ABSENT_SHAPE: readonly number[] = [0, 0, 0, 0, 0, 0, 0, 0];

export interface GraphNode {
  /** A name in the table of operators. */
  readonly operator: string;
  readonly inputs: readonly (Ref | undefined)[];
  readonly outputs: readonly Ref[];
  /** Any value here that is a Graph is a subgraph, which may use the refs around it. */
  readonly attributes: Readonly<Record<string, unknown>>;
  readonly origin: Origin;
  /** What the builder had to say of it, for the model's notes. */
  readonly notes?: readonly Note[];
}

/** Weights that a file also lists as inputs, so that a run may give other values for them. */
export interface Overridable {
  readonly ports: readonly TensorInfo[];
  /** The file read again, with these weights as inputs. */
  graphWith(names: ReadonlySet<string>): Promise<Graph>;
}

/** What a file says beside its operators. Passes do not hand it on. */
export interface FileFacts {
  readonly metadata?: Readonly<Record<string, string>>;
  /** By the name of an input or output. */
  readonly axes?: ReadonlyMap<string, readonly (string | null)[]>;
  /** What a model keeps between runs. Each is an input and an output of this name, and users see neither. */
  readonly variables?: readonly string[];
  readonly labels?: ReadonlyMap<string, Labelled['labels']>;
  readonly overridable?: Overridable;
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
    readonly facts: FileFacts = {},
  ) {}
}

export function withFacts({ inputs, outputs, nodes }: Graph, facts: FileFacts): Graph {
  return new Graph(inputs, outputs, nodes, facts);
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
  return uses.concat(subgraphsOf(node).flatMap(capturesOf));
}

/** Drops the nodes that the outputs do not need. */
export function prune({ inputs, outputs, nodes, facts }: Graph): Graph {
  const needed = new Set(outputs.map((port) => port.ref));
  const kept = nodes.toReversed().filter((node) => {
    if (!node.outputs.some((ref) => needed.has(ref))) return false;
    for (const ref of usesOf(node)) needed.add(ref);
    return true;
  });
  return new Graph(inputs, outputs, kept.reverse(), facts);
}

/** The same node with each of its subgraphs replaced. */
export function withSubgraphs(node: GraphNode, replacements: ReadonlyMap<Graph, Graph>): GraphNode {
  const entries = Object.entries(node.attributes);
  const attributes = entries.map(([name, value]) => [name, replacements.get(value as Graph) ?? value]);
  return { ...node, attributes: Object.fromEntries(attributes) };
}

/** A graph's nodes, and those of its subgraphs at any depth. */
export function allNodesOf({ nodes }: Graph): GraphNode[] {
  return nodes.concat(nodes.flatMap(subgraphsOf).flatMap(allNodesOf));
}

export function subgraphsOf(node: GraphNode): Graph[] {
  return Object.values(node.attributes).filter((value) => value instanceof Graph);
}

export async function mapSubgraphs(node: GraphNode, map: (subgraph: Graph) => Promise<Graph>): Promise<GraphNode> {
  const replacements = new Map<Graph, Graph>();
  for (const subgraph of subgraphsOf(node)) replacements.set(subgraph, await map(subgraph));
  return replacements.size > 0 ? withSubgraphs(node, replacements) : node;
}

/** For each ref that a graph's nodes use, those nodes. */
export function usersIn({ nodes }: Graph): Map<Ref, GraphNode[]> {
  const users = new Map<Ref, GraphNode[]>();
  for (const node of nodes) {
    for (const ref of new Set(usesOf(node))) {
      if (!users.get(ref)?.push(node)) users.set(ref, [node]);
    }
  }
  return users;
}

/** The operators that multiply by weights, which are their second input. */
export const PRODUCTS: readonly string[] = ['conv', 'convTranspose', 'integerConv', 'integerMatmul', 'matmul'];
