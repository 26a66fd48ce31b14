// Puts one node in the place of each pattern that exporters spell out. What is left unused is pruned afterwards.

import { Graph, type GraphNode, type Ref, usersIn } from '../graph.ts';
import type { OperatorName } from '../operators/table.ts';
import type { ShapeAnalysis } from '../shapes/analysis.ts';
import { readsOnlyShapes } from '../shapes/sizes.ts';
import { assignmentFusion } from './assignment.ts';
import { attentionFusion } from './attention.ts';
import { attentionOperatorFusion } from './attention-operator.ts';
import { type Finding, type Fusion, Site } from './fusion.ts';
import { geluFusion, tanhGeluFusion } from './gelu.ts';
import type { MakerOf } from './match.ts';
import { layerNormFusion, rmsNormFusion } from './norm.ts';
import { ropeFusion } from './rope.ts';

/** Where two match, the first counts: a layer norm ends in an RMS norm. */
const FUSIONS: readonly Fusion[] = [
  attentionFusion,
  attentionOperatorFusion,
  layerNormFusion,
  rmsNormFusion,
  geluFusion,
  tanhGeluFusion,
  ropeFusion,
  assignmentFusion,
];

export function applyFusions(graph: Graph, analysis: ShapeAnalysis, findings: Finding[]): Graph {
  const makers = new Map(graph.nodes.map((node) => [node.outputs[0] as Ref | undefined, node]));
  const makerOf: MakerOf = (ref) => makers.get(ref);
  const users = usersIn(graph);
  const outputs = new Set(graph.outputs.map(({ ref }) => ref));
  const isUsed = (ref: Ref): boolean => outputs.has(ref) || users.has(ref);
  const isShared = (ref: Ref): boolean =>
    outputs.has(ref) || (users.get(ref) ?? []).filter((node) => !readsOnlyShapes(node)).length > 1;

  const replacements = new Map<GraphNode, GraphNode[]>();
  for (const root of graph.nodes) {
    for (const { name, roots, pattern, rewrite } of FUSIONS) {
      const [captures] = roots.includes(root.operator as OperatorName) ? pattern(root.outputs[0], {}, makerOf) : [];
      if (!captures) continue;
      const site = new Site(root, analysis, makerOf, isShared, isUsed);
      const result = rewrite(captures, site);
      findings.push({ pattern: name, origin: site.origin, ...(typeof result === 'string' && { reason: result }) });
      if (typeof result !== 'string') {
        site.emit('identity', [result], {}, root.outputs[0]);
        replacements.set(root, site.nodes);
        for (const [node, replacement] of site.replacements) replacements.set(node, [replacement]);
      }
      break;
    }
  }
  return new Graph(
    graph.inputs,
    graph.outputs,
    graph.nodes.flatMap((node) => replacements.get(node) ?? node),
  );
}
