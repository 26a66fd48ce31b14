// What can be done before any shape is known. It runs once, at load.
import { sizeOf, TenselError, type WideTensor } from '@tensel/ops/internal';
import { Graph, type GraphNode, prune, type Ref } from '../graph.ts';
import { blame, isHostNode, lowerNode } from '../plan/lower-node.ts';
import { Lowering } from '../plan/lowering.ts';
import { foldAffine } from './fold-affine.ts';
import { rewritePatterns } from './rewrite.ts';

const SMALL_TENSOR = 1024;

/** A node's results, unless they are large products, or large repetitions, which cost nothing while they stay views. */
function evaluate(node: GraphNode): WideTensor[] | undefined {
  const lowering = new Lowering(() => {});
  try {
    const inputs = node.inputs.map((ref) => ref && lowering.constant(ref.constant as WideTensor));
    const values = lowerNode(lowering, node, inputs);
    if (lowering.steps.length > 0) return undefined;
    if (values.some((value) => sizeOf(value.shape) > Math.max(SMALL_TENSOR, value.storage.length))) return undefined;
    return values.map((value) => lowering.read(value));
  } catch (error) {
    const blamed = blame(node.origin, error);
    throw blamed.code === 'invalid-input' ? new TenselError('invalid-model', blamed.message, { cause: error }) : blamed;
  }
}

function simplifyWith(graph: Graph, replacements: Map<Ref, Ref>, isBranch: boolean): Graph {
  const replace = (ref: Ref): Ref => replacements.get(ref) ?? ref;
  const nodes: GraphNode[] = [];
  for (const original of graph.nodes) {
    if (replacements.has(original.outputs[0])) continue;
    const node = { ...original, inputs: original.inputs.map((ref) => ref && replace(ref)) };
    if (isHostNode(node)) {
      const attributes = Object.entries(node.attributes).map(([name, value]) => [
        name,
        value instanceof Graph ? simplifyWith(value, replacements, true) : value,
      ]);
      nodes.push({ ...node, attributes: Object.fromEntries(attributes) });
    } else if (node.operator === 'identity') {
      replacements.set(node.outputs[0], node.inputs[0] as Ref);
    } else {
      const results = node.inputs.every((ref) => !ref || ref.constant) ? evaluateIn(node, isBranch) : undefined;
      if (!results) nodes.push(node);
      results?.forEach((constant, index) => {
        replacements.set(node.outputs[index], { dtype: constant.dtype, constant });
      });
    }
  }
  const outputs = graph.outputs.map((port) => ({ ...port, ref: replace(port.ref) }));
  return foldAffine(prune(rewritePatterns(new Graph(graph.inputs, outputs, nodes))));
}

/** A branch may hold a node that would fail and never runs, so there a failure waits for the run. */
function evaluateIn(node: GraphNode, isBranch: boolean): WideTensor[] | undefined {
  try {
    return evaluate(node);
  } catch (error) {
    if (isBranch) return undefined;
    throw error;
  }
}

/** A product that `simplify` has left for a backend to compute once. */
export function isConstantProduct({ operator, inputs }: GraphNode): boolean {
  return /conv|matmul|einsum/i.test(operator) && inputs.every((ref) => !ref || ref.constant);
}

export function simplify(graph: Graph, replacements = new Map<Ref, Ref>()): Graph {
  return simplifyWith(graph, replacements, false);
}
