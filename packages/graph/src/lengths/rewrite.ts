// Rewrites an encoder so that its sequences may be padded, and one plan serves several lengths. The true length becomes
// a run-time number, which attention takes as its count of keys.

import { scalarConstant } from '../constant-ref.ts';
import type { Finding } from '../fusions/fusion.ts';
import { Graph, type GraphNode, type Ref, usesOf } from '../graph.ts';
import { ShapeAnalysis } from '../shapes/analysis.ts';
import type { Formula } from '../shapes/formula.ts';
import type { KnownShape } from '../shapes/rules.ts';
import { Padding } from './padding.ts';
import { followsTokens, isTokens, TOKENS, tokenAxesOf, treatmentOf } from './rules.ts';

const PATTERN = 'padded length';

export interface PaddedGraph {
  readonly graph: Graph;
  readonly padding?: Padding;
}

const isSimple = (size: Formula): boolean => isTokens(size) || !followsTokens(size);

/** Shapes for the runs in which all sequences have one batch and one length. No other run is padded. */
function analysisOf(graph: Graph, sequences: readonly number[]): ShapeAnalysis {
  const analysis = new ShapeAnalysis(graph);
  let batch: Formula | undefined;
  for (const index of sequences) {
    const { ref } = graph.inputs[index];
    const [own, , ...rest] = analysis.shapeOf(ref) as KnownShape;
    batch ??= own;
    analysis.setShape(ref, [batch, TOKENS, ...rest]);
  }
  return analysis;
}

/** Adds the nodes that put `fill` in a tensor's padding. */
function cleared(
  x: Ref,
  axes: readonly number[],
  fill: number,
  length: Ref,
  { origin }: GraphNode,
  nodes: GraphNode[],
): Ref {
  const emit = (operator: string, dtype: Ref['dtype'], inputs: Ref[], attributes = {}): Ref => {
    const result = { dtype };
    nodes.push({ operator, inputs, outputs: [result], attributes, origin });
    return result;
  };
  return axes.reduce((value, axis) => {
    const isToken = emit('less', 'bool', [emit('positions', 'int32', [x], { axis }), length]);
    return emit('where', x.dtype, [isToken, value, scalarConstant(x.dtype, fill)]);
  }, x);
}

/** The graph stays as it is unless every node is known to give the same for the true tokens. */
export function allowPadding(graph: Graph, sequences: readonly number[], findings: Finding[]): PaddedGraph {
  const analysis = analysisOf(graph, sequences);
  const holdsLength = (ref: Ref): boolean => analysis.valuesOf(ref)?.some(followsTokens) ?? false;
  const dependsOnLength = (ref: Ref): boolean => holdsLength(ref) || tokenAxesOf(analysis.shapeOf(ref)).length > 0;
  /** A size that the analysis knows only as this tensor's own could be anything. */
  const isUnderstood = (ref: Ref): boolean =>
    analysis.shapeOf(ref)?.every((size) => isSimple(size) && (size as { ref?: Ref }).ref !== ref) ?? false;
  const outputs = graph.outputs.map(({ ref }) => ref);

  const length: Ref = { dtype: 'int32' };
  const nodes: GraphNode[] = [];
  let attention: GraphNode | undefined;
  let longest = Infinity;
  for (const node of graph.nodes) {
    analysis.visit(node);
    if (!usesOf(node).some(dependsOnLength)) {
      nodes.push(node);
      continue;
    }
    const inputs = [...node.inputs];
    const [result] = node.outputs;
    const shapes = inputs.map((ref) => analysis.shapeOf(ref) as KnownShape);
    const values = inputs.map((ref) => analysis.valuesOf(ref));
    const treatment = treatmentOf(node, { refs: inputs, shapes, values, result: analysis.shapeOf(result) });
    if (treatment?.shape) analysis.setShape(result, treatment.shape);
    const losesLength =
      node.operator === 'sizes' && (!analysis.valuesOf(result)?.every(isSimple) || outputs.includes(result));
    if (!treatment || losesLength || !node.outputs.every(isUnderstood)) {
      findings.push({ pattern: PATTERN, origin: node.origin, reason: 'further tokens could change its results' });
      return { graph };
    }
    if (treatment.clear) {
      const { input, fill } = treatment.clear;
      inputs[input] = cleared(inputs[input] as Ref, tokenAxesOf(shapes[input]), fill, length, node, nodes);
    }
    if (treatment.countsKeys) {
      inputs[4] = length;
      attention ??= node;
    }
    longest = Math.min(longest, treatment.longest ?? Infinity);
    nodes.push({ ...node, inputs: Array.from(inputs) });
  }
  if (!attention) return { graph };
  findings.push({ pattern: PATTERN, origin: attention.origin });
  const outputAxes = outputs.map((ref) => tokenAxesOf(analysis.shapeOf(ref)));
  return {
    graph: new Graph(graph.inputs, graph.outputs, nodes),
    padding: new Padding({ length, sequences, outputAxes, longest }),
  };
}
