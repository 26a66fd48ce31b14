import type { Graph, GraphNode, Ref } from '../graph.ts';
import type { OperatorName } from '../operators/table.ts';

/** Squares, sums and masked scores pass 65504 in ordinary models, and then matter only after these have scaled them back. */
const STATISTICS: ReadonlySet<string> = new Set<OperatorName>(['reduce', 'softmax', 'layerNorm', 'groupNorm']);

/**
 * The float16 tensors that are stored as float32 all the same: what a reader has put between the parts of one node of
 * the file, what goes into a statistic, and the sums that come out of one.
 */
export function halvesToKeepWide({ nodes }: Graph): Ref[] {
  const users = new Map<Ref, GraphNode[]>();
  for (const node of nodes) {
    for (const ref of node.outputs) if (ref.dtype === 'float16') users.set(ref, []);
    for (const ref of node.inputs) if (ref) users.get(ref)?.push(node);
  }
  return nodes.flatMap(({ operator, outputs, origin }) =>
    outputs.filter((ref) => {
      const own = users.get(ref);
      if (!own?.length) return false;
      const isInterior = own.every((user) => user.origin === origin);
      return isInterior || operator === 'reduce' || own.some((user) => STATISTICS.has(user.operator));
    }),
  );
}
