import type { Finding } from '../fusions/fusion.ts';
import { type Graph, usesOf } from '../graph.ts';
import { importCode } from '../operators/load.ts';
import type { PaddedGraph } from './rewrite.ts';

/** Lets an encoder's sequences be padded. The code for that is imported only for a graph that could be one. */
export async function withPadding(graph: Graph, findings: Finding[] = []): Promise<PaddedGraph> {
  const has = (name: string): boolean => graph.nodes.some(({ operator }) => operator === name);
  if (!has('attend') || has('reserveCaches')) return { graph };
  const used = new Set([...graph.nodes.flatMap(usesOf), ...graph.outputs.map(({ ref }) => ref)]);
  // Such as `[batch, tokens]` or `[batch, tokens, features]`.
  const sequences = graph.inputs.flatMap(({ ref, shape }, index) =>
    shape?.[1] === null && shape.length <= 3 && used.has(ref) ? index : [],
  );
  if (sequences.length === 0) return { graph };
  const { allowPadding } = await importCode(import('./rewrite.ts'));
  return allowPadding(graph, sequences, findings);
}
