// One walk in the order of the graph, which folds constants and certain branches, works out arithmetic on shapes, and merges equal nodes.

import { isPauseDue, pause } from '@tensel/ir/internal';
import { type Shape, TenselError, wideTensor } from '@tensel/ops/internal';
import { scalarOf } from '../fusions/match.ts';
import { Graph, type GraphNode, mapSubgraphs, prune, type Ref } from '../graph.ts';
import { isLowered } from '../operators/load.ts';
import { ShapeAnalysis } from '../shapes/analysis.ts';
import { numbersOf } from '../shapes/rules.ts';
import { sizesNode } from '../shapes/sizes.ts';
import { absorbTransposes } from './absorb-transposes.ts';
import { CommonNodes } from './common-nodes.ts';
import { type FoldingContext, foldConstants } from './fold-constants.ts';

/** A branch may hold a node that would fail and never runs, so there a failure waits for the run. */
async function foldIn(node: GraphNode, isBranch: boolean, context: FoldingContext): Promise<Ref[] | undefined> {
  try {
    return await foldConstants(node, context);
  } catch (error) {
    context.signal?.throwIfAborted();
    if (isBranch) return undefined;
    const isModelAtFault = error instanceof TenselError && error.code === 'invalid-input';
    throw isModelAtFault ? new TenselError('invalid-model', error.message, { cause: error.cause }) : error;
  }
}

/** A constant or a `sizes` node for a result that follows from shapes alone. */
function fromShapes({ outputs: [result], origin }: GraphNode, analysis: ShapeAnalysis): Ref | GraphNode | undefined {
  const values = analysis.valuesOf(result);
  const shape = analysis.shapeOf(result) as Shape;
  if (!values) return undefined;
  if (!values.every((value) => typeof value === 'number')) return sizesNode(values, shape.length === 0, result, origin);
  return { dtype: result.dtype, constant: wideTensor(result.dtype, shape, values) };
}

function changesNothing({ operator, inputs: [x, rank] }: GraphNode, analysis: ShapeAnalysis): boolean {
  const own = operator === 'fitRank' ? analysis.shapeOf(x)?.length : undefined;
  return operator === 'identity' || (own !== undefined && own === scalarOf(rank));
}

/** The branch that an `if` takes in every run, as where an exporter asks whether a stated size is 1. */
function certainBranchOf({ operator, inputs, attributes }: GraphNode): Graph | undefined {
  const condition = operator === 'if' ? numbersOf(inputs[0]) : undefined;
  if (condition?.length !== 1) return undefined;
  return (condition[0] !== 0 ? attributes.whenTrue : attributes.whenFalse) as Graph;
}

export async function propagate(
  root: Graph,
  context: FoldingContext,
  staysUnfolded: (node: GraphNode) => boolean = () => false,
): Promise<{ graph: Graph; analysis: ShapeAnalysis }> {
  const analysis = new ShapeAnalysis(root);
  const replacements = new Map<Ref, Ref>();
  const replace = (ref: Ref): Ref => replacements.get(ref) ?? ref;

  /** What takes a node's place: other tensors for its results, or a node with the same ones. */
  const resolve = async (
    node: GraphNode,
    isBranch: boolean,
    common: CommonNodes,
  ): Promise<readonly Ref[] | GraphNode> => {
    if (changesNothing(node, analysis)) return node.inputs as Ref[];
    const isKnown = node.inputs.every((ref) => !ref || ref.constant) && !staysUnfolded(node);
    const folded = isKnown && (await foldIn(node, isBranch, context));
    if (folded) return folded;
    analysis.visit(node);
    const simpler = fromShapes(node, analysis) ?? node;
    if (!('operator' in simpler)) return [simpler];
    const first = common.intern(simpler);
    return first === simpler ? first : first.outputs;
  };

  const addNodes = async (graph: Graph, nodes: GraphNode[], common: CommonNodes): Promise<void> => {
    for (const original of absorbTransposes(graph).nodes) {
      if (isPauseDue()) await pause(context.signal);
      const node = { ...original, inputs: original.inputs.map((ref) => ref && replace(ref)) };
      const branch = certainBranchOf(node);
      let resolved: readonly Ref[] | GraphNode;
      if (branch) {
        await addNodes(branch, nodes, common);
        resolved = branch.outputs.map(({ ref }) => replace(ref));
      } else if (isLowered(node, context.operators)) {
        resolved = await resolve(node, graph !== root, common);
      } else {
        resolved = await mapSubgraphs(node, walk);
        if (node.operator === 'if') analysis.visitBranches(resolved);
      }
      if ('operator' in resolved) nodes.push(resolved);
      else for (const [index, ref] of node.outputs.entries()) replacements.set(ref, resolved[index]);
    }
  };

  const walk = async (graph: Graph): Promise<Graph> => {
    const nodes: GraphNode[] = [];
    await addNodes(graph, nodes, new CommonNodes());
    const outputs = graph.outputs.map((port) => ({ ...port, ref: replace(port.ref) }));
    return prune(new Graph(graph.inputs, outputs, nodes));
  };
  return { graph: await walk(root), analysis };
}
