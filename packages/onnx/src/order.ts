// Which nodes some outputs need, in an order in which they can run.
import { invalidModel, quote } from '@tensel/ops/internal';
import type { StoredGraph, StoredNode } from './model.ts';

const capturesByGraph = new WeakMap<StoredGraph, string[]>();

/** The names of a graph's inputs, weights and nodes' results. */
export function namesMadeBy({ inputs, initializers, nodes }: StoredGraph): Set<string> {
  return new Set([...inputs.map(({ name }) => name), ...initializers.keys(), ...nodes.flatMap((node) => node.outputs)]);
}

/** The names that a subgraph takes from the graphs around it. */
export function capturesOf(graph: StoredGraph): string[] {
  let captures = capturesByGraph.get(graph);
  if (!captures) {
    const own = namesMadeBy(graph);
    const used = new Set([...graph.nodes.flatMap(namesUsedBy), ...graph.outputs.map(({ name }) => name)]);
    captures = [...used].filter((name) => !own.has(name));
    capturesByGraph.set(graph, captures);
  }
  return captures;
}

export function namesUsedBy({ inputs, attributes }: StoredNode): readonly string[] {
  let names = inputs;
  for (const { graph } of attributes.values()) if (graph) names = names.concat(capturesOf(graph));
  return names;
}

/** The names that these nodes read, and the outputs. */
export function usedNames(nodes: readonly StoredNode[], outputs: readonly string[]): Set<string> {
  return new Set([...outputs, ...nodes.flatMap(namesUsedBy)].filter(Boolean));
}

/** Keeps the file's order where that can run, since exporters' orders keep few tensors alive. */
export function nodesFor({ nodes }: StoredGraph, outputs: readonly string[]): StoredNode[] {
  const makers = new Map<string, StoredNode>();
  for (const node of nodes) {
    for (const name of node.outputs) {
      if (makers.has(name)) invalidModel(`two nodes make the tensor ${quote(name)}`);
      if (name) makers.set(name, node);
    }
  }
  const makersOf = (names: readonly string[]): StoredNode[] => names.flatMap((name) => makers.get(name) ?? []);

  // A set also visits what is added while it is walked.
  const needed = new Set(makersOf(outputs));
  const waits = new Map<StoredNode, StoredNode[]>();
  for (const node of needed) {
    const sources = makersOf(namesUsedBy(node));
    waits.set(node, sources);
    for (const source of sources) needed.add(source);
  }

  const ordered = new Set<StoredNode>();
  const entered = new Set<StoredNode>();
  for (const root of nodes) {
    for (const path = needed.has(root) ? [root] : []; path.length > 0; ) {
      const node = path[path.length - 1];
      entered.add(node);
      const source = waits.get(node)?.pop();
      if (!source) ordered.add(path.pop() as StoredNode);
      else if (!entered.has(source)) path.push(source);
      else if (!ordered.has(source)) invalidModel(`the graph has a cycle through node ${quote(source.name)}`);
    }
  }
  return [...ordered];
}
