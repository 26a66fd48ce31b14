import type { Outline, OutlineBody, OutlineNode, OutlinePort } from '@tensel/graph/internal';
import { type Declaration, parseModel, type StoredGraph, type StoredNode } from './model.ts';
import { capturesOf, namesUsedBy } from './order.ts';
import { dtypeOf } from './tensors.ts';

function portOf({ name, elementType = 0, shape }: Declaration): OutlinePort {
  try {
    return { name, dtype: dtypeOf(elementType), shape };
  } catch {
    return { name, dtype: null, shape };
  }
}

function bodyOf(name: string, graph: StoredGraph): OutlineBody {
  return {
    name,
    inputs: [...graph.inputs.map((input) => input.name), ...capturesOf(graph).filter(Boolean)],
    outputs: graph.outputs.map((output) => output.name),
    nodes: graph.nodes.map(nodeOf),
  };
}

function nodeOf(node: StoredNode): OutlineNode {
  const bodies = [...node.attributes].flatMap(([name, { graph }]) => (graph ? [bodyOf(name, graph)] : []));
  return { ...node, inputs: namesUsedBy(node), bodies };
}

function nodesWithin({ attributes }: StoredNode): StoredNode[] {
  return [...attributes.values()].flatMap(({ graph }) => (graph ? allNodesOf(graph) : []));
}

function allNodesOf({ nodes }: StoredGraph): StoredNode[] {
  return [...nodes, ...nodes.flatMap(nodesWithin)];
}

export async function outlineOnnx(bytes: Uint8Array): Promise<Outline> {
  const { graph, functions, externalTensors } = await parseModel(bytes, {});
  return {
    inputs: graph.inputs.filter(({ name }) => !graph.initializers.has(name)).map(portOf),
    outputs: graph.outputs.map(portOf),
    nodes: graph.nodes.map(nodeOf),
    innerNodes: [
      ...graph.nodes.flatMap(nodesWithin),
      ...[...functions.values()].flatMap((body) => allNodesOf(body.graph)),
    ],
    externalFiles: [...new Set(externalTensors.flatMap(({ external }) => external?.get('location') ?? []))],
  };
}
