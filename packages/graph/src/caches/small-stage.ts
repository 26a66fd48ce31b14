// Takes the arithmetic that depends on a cache's length out of a graph, into one `evaluateOnce` node at its start.

import {
  capturesOf,
  Graph,
  type GraphNode,
  type Port,
  prune,
  type Ref,
  subgraphsOf,
  usesOf,
  withSubgraphs,
} from '../graph.ts';
import { isLowered, type LoadedOperators } from '../operators/load.ts';
import { holdsSizes } from '../shapes/rules.ts';
import { readsOnlyShapes } from '../shapes/sizes.ts';

/** The model's real work, which has to stay in the plan that is kept. */
const HEAVY: ReadonlySet<string> = new Set([
  'matmul',
  'integerMatmul',
  'einsum',
  'conv',
  'convTranspose',
  'integerConv',
  'attend',
  'appendTokens',
]);

const inputsOf = (node: GraphNode): Ref[] => usesOf(node).filter((ref) => !ref.constant);

/** An embedding's table is the backend's, and its rows have one shape whichever are taken. */
const startsRealWork = ({ operator, inputs }: GraphNode): boolean =>
  operator === 'layerNorm' ||
  (operator.startsWith('gather') && inputs[0]?.constant !== undefined && !holdsSizes(inputs[0].dtype));

function ancestorsOf(nodes: readonly GraphNode[], refs: Iterable<Ref>): GraphNode[] {
  const needed = new Set(refs);
  const ancestors = nodes.toReversed().filter((node) => {
    if (!node.outputs.some((ref) => needed.has(ref))) return false;
    for (const ref of inputsOf(node)) needed.add(ref);
    return true;
  });
  return ancestors.reverse();
}

/** The tensors from outside a graph whose values it needs. */
function valuesTakenBy(graph: Graph): Ref[] {
  const read = graph.nodes.flatMap((node) =>
    readsOnlyShapes(node) ? [] : [...node.inputs, ...subgraphsOf(node).flatMap(valuesTakenBy)],
  );
  const needed = new Set([...read, ...graph.outputs.map(({ ref }) => ref)]);
  return capturesOf(graph).filter((ref) => needed.has(ref));
}

function renamed({ inputs, outputs, nodes }: Graph, rename: (ref: Ref) => Ref): Graph {
  const portOf = (port: Port): Port => ({ ...port, ref: rename(port.ref) });
  const nodeOf = (node: GraphNode): GraphNode => ({
    ...withSubgraphs(node, new Map(subgraphsOf(node).map((subgraph) => [subgraph, renamed(subgraph, rename)]))),
    inputs: node.inputs.map((ref) => ref && rename(ref)),
    outputs: node.outputs.map(rename),
  });
  return new Graph(inputs.map(portOf), outputs.map(portOf), nodes.map(nodeOf));
}

/** The node has refs of its own inside, since some of the nodes also stay in the graph around it. */
function evaluating(nodes: readonly GraphNode[], results: readonly Ref[]): GraphNode {
  const portOf = (ref: Ref): Port => ({ name: '', dtype: ref.dtype, shape: null, ref });
  const inputs = valuesTakenBy(new Graph([], [], nodes));
  const inner = new Map(
    [...inputs, ...nodes.flatMap(({ outputs }) => outputs)].map((ref) => [ref, { dtype: ref.dtype }]),
  );
  const body = renamed(new Graph(inputs.map(portOf), results.map(portOf), nodes), (ref) => inner.get(ref) ?? ref);
  return {
    operator: 'evaluateOnce',
    inputs,
    outputs: results,
    attributes: { body },
    origin: { name: '', operator: 'length-dependent' },
  };
}

/**
 * `wanted` has to be known before the model's real work starts, and `pasts` change their shapes with each token.
 * Gives the node that computes all this and the nodes that remain, or else a node of real work that stands in the way.
 */
export function splitOffSmallStage(
  { nodes, outputs }: Graph,
  wanted: readonly Ref[],
  pasts: readonly Ref[],
  operators: LoadedOperators,
): { small: GraphNode; rest: GraphNode[] } | { obstacle: GraphNode } {
  const isLight = (node: GraphNode): boolean =>
    node.operator === 'if'
      ? subgraphsOf(node).every((branch) => branch.nodes.every(isLight))
      : !HEAVY.has(node.operator) && isLowered(node, operators);
  const needed = ancestorsOf(nodes, wanted);
  const obstacle = needed.find((node) => !isLight(node));
  if (obstacle) return { obstacle };

  const made = new Set(nodes.flatMap((node) => node.outputs));
  const varying = new Set([
    ...pasts,
    ...valuesTakenBy(new Graph([], [], needed)),
    ...wanted.filter((ref) => !made.has(ref)),
  ]);
  const late = new Set<Ref>();
  const moved = new Set<GraphNode>();
  const mustMove = new Set([...wanted]);
  for (const node of nodes) {
    const inputs = inputsOf(node);
    const isLate = !isLight(node) || startsRealWork(node) || inputs.some((ref) => late.has(ref));
    const varies = !isLate && inputs.some((ref) => varying.has(ref));
    if (varies || node.outputs.some((ref) => mustMove.has(ref))) moved.add(node);
    for (const ref of node.outputs) (isLate ? late : varies ? varying : undefined)?.add(ref);
  }

  const rest = nodes.filter((node) => !moved.has(node));
  const used = new Set([
    ...wanted,
    ...prune(new Graph([], outputs, rest)).nodes.flatMap(usesOf),
    ...outputs.map(({ ref }) => ref),
  ]);
  const results = [...moved].flatMap((node) => node.outputs).filter((ref) => used.has(ref));
  const body = ancestorsOf(nodes, results);
  return { small: evaluating(body, results), rest };
}
