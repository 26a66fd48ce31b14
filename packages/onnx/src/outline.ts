import type { Outline, OutlinePort } from '@tensel/graph/internal';
import { type Declaration, parseModel, type StoredGraph, type StoredNode } from './model.ts';
import { namesUsedBy } from './order.ts';
import { dtypeOf } from './tensors.ts';

function portOf({ name, elementType = 0, shape }: Declaration): OutlinePort {
  try {
    return { name, dtype: dtypeOf(elementType), shape };
  } catch {
    return { name, dtype: null, shape };
  }
}

function nodesWithin({ attributes }: StoredNode): StoredNode[] {
  return [...attributes.values()].flatMap(({ graph }) => (graph ? allNodesOf(graph) : []));
}

function allNodesOf({ nodes }: StoredGraph): StoredNode[] {
  return [...nodes, ...nodes.flatMap(nodesWithin)];
}

export async function outlineOnnx(bytes: Uint8Array): Promise<Outline> {
  const { graph, functions } = await parseModel(bytes, {});
  return {
    inputs: graph.inputs.filter(({ name }) => !graph.initializers.has(name)).map(portOf),
    outputs: graph.outputs.map(portOf),
    nodes: graph.nodes.map((node) => ({ ...node, inputs: [...namesUsedBy(node)] })),
    innerNodes: [
      ...graph.nodes.flatMap(nodesWithin),
      ...[...functions.values()].flatMap((body) => allNodesOf(body.graph)),
    ],
  };
}
