// Element-wise nodes that use only one node's result and scalars become that node's activation, and so does a residual
// add right after a convolution. Planning would fuse them too, but anew for every input size.
import {
  countCalls,
  type ElementwiseName,
  type Expression,
  elementwiseRows,
  literal,
  operand,
  rowExpression,
  scalarTypes,
  sharedDType,
} from '@tensel/ops/internal';
import { type Graph, type GraphNode, type Origin, type Ref, usesOf } from '../graph.ts';
import { MAX_CALLS } from '../plan/fuse.ts';
import { isHostNode } from '../plan/lower-node.ts';

/** The nodes that depend on nothing but the result of the first, and a residual. */
interface Chain {
  readonly nodes: GraphNode[];
  /** How many uses of its results lie outside it. */
  openUses: number;
  /** The most axes that one of its scalars has. */
  rank: number;
  residual?: Ref;
  /** The first node with as many of the others as it can take. */
  merged: GraphNode;
}

export function attachActivations({ nodes, outputs }: Graph): GraphNode[] {
  const useCounts = new Map<Ref, number>();
  for (const ref of [...nodes.flatMap(usesOf), ...outputs.map((port) => port.ref)]) {
    useCounts.set(ref, (useCounts.get(ref) ?? 0) + 1);
  }
  const terms = new Map<Ref | undefined, { chain: Chain; expression: Expression }>();

  const extend = (node: GraphNode, previous: GraphNode | undefined): boolean => {
    const inputs = node.inputs as Ref[];
    const tensors = inputs.filter((ref) => ref?.constant?.data.length !== 1);
    const side = node.operator === 'add' && previous?.operator === 'conv' ? tensors.indexOf(previous.outputs[0]) : -1;
    const residual = useCounts.get(tensors[side]) === 1 ? tensors[1 - side] : undefined;
    const variables = residual ? [tensors[side]] : tensors;
    const chain = terms.get(variables[0])?.chain;
    if (!chain || !(node.operator in elementwiseRows)) return false;
    if (variables.some((ref) => terms.get(ref)?.chain !== chain)) return false;
    const name = node.operator as ElementwiseName;
    const dtypes = inputs.map((ref) => ref.dtype);
    const operands = inputs.map((ref) => {
      const type = scalarTypes[ref.dtype];
      if (ref === residual) return operand(1, type);
      return ref.constant ? literal(ref.constant.data[0], type) : terms.get(ref)?.expression;
    });
    const expression = rowExpression(name, sharedDType(name, dtypes), operands as Expression[]);
    if (Math.max(chain.nodes.length, countCalls(expression)) > MAX_CALLS) return false;

    const [result] = node.outputs;
    const [head] = chain.nodes;
    terms.set(result, { chain, expression });
    chain.nodes.push(node);
    chain.residual ??= residual;
    chain.rank = Math.max(chain.rank, ...inputs.map((ref) => ref.constant?.shape.length ?? 0));
    chain.openUses -= variables.length;
    if (chain.openUses === 0 && result.dtype === head.outputs[0].dtype) {
      const origins = [...new Set<Origin>(chain.nodes.map(({ origin }) => origin))];
      chain.merged = {
        ...head,
        outputs: [result],
        activation: { expression, rank: chain.rank, origins, residual: chain.residual },
      };
    }
    chain.openUses += useCounts.get(result) ?? 0;
    return true;
  };

  const chains = new Map<GraphNode, Chain>();
  for (const [index, node] of nodes.entries()) {
    if (node.outputs.length !== 1 || isHostNode(node) || extend(node, nodes[index - 1])) continue;
    const [result] = node.outputs;
    const chain = { nodes: [node], openUses: useCounts.get(result) ?? 0, rank: 0, merged: node };
    terms.set(result, { chain, expression: operand(0, scalarTypes[result.dtype]) });
    chains.set(node, chain);
  }
  const absorbed = new Set<GraphNode>();
  for (const { nodes: members, merged } of chains.values()) {
    const last = members.findIndex((node) => node.outputs[0] === merged.outputs[0]);
    for (const node of members.slice(1, last + 1)) absorbed.add(node);
  }
  return nodes.filter((node) => !absorbed.has(node)).map((node) => chains.get(node)?.merged ?? node);
}
