// Reads what exporters do to attention's scores between the first product and the softmax.

import { scalarTypes } from '@tensel/ops/internal';
import type { GraphNode, Ref } from '../graph.ts';
import type { Site } from './fusion.ts';
import { scalarOf } from './match.ts';

/** A mask adds `addend`, or else puts `fill` where `condition` is `hides`. */
export type Mask = { readonly addend: Ref } | { readonly condition: Ref; readonly hides: boolean; readonly fill: Ref };

export interface Scores {
  /** Of the queries and the keys. */
  readonly product: GraphNode;
  readonly scale: number;
  readonly softcap: number;
  readonly masks: readonly Mask[];
}

/** Scores have up to four axes, so a constant of one element and as many changes no shape that matters. */
const MOST_AXES = 4;
const MOST_NODES = 12;

/** The other operand and the factor, where a node multiplies or divides by one number. */
export function scalingOf(node: GraphNode | undefined, site: Site): [operand: Ref, factor: number] | undefined {
  if (node?.operator !== 'mul' && node?.operator !== 'div') return undefined;
  const [a, b] = node.inputs as Ref[];
  const mostAxes = Math.min(MOST_AXES, site.analysis.shapeOf(a.constant ? b : a)?.length ?? 0);
  const [left, right] = [scalarOf(a, mostAxes), scalarOf(b, mostAxes)];
  if (right !== undefined) return [a, node.operator === 'mul' ? right : 1 / right];
  return left !== undefined && node.operator === 'mul' ? [b, left] : undefined;
}

/** Passes over casts between float16 and float32, which attention has no use for: it computes in float32. */
export function withoutCasts(ref: Ref, site: Site): Ref {
  const source = site.madeBy(ref, 'cast')?.inputs[0];
  return source && scalarTypes[source.dtype] === 'f32' && scalarTypes[ref.dtype] === 'f32'
    ? withoutCasts(source, site)
    : ref;
}

/** The product that a tensor comes from through masks, a cap and factors, in that order. */
export function readScores(given: Ref, site: Site, budget = MOST_NODES): Scores | undefined {
  const node = site.makerOf(withoutCasts(given, site));
  if (!node || budget === 0) return undefined;
  if (node.operator === 'matmul') return { product: node, scale: 1, softcap: 0, masks: [] };
  const [a, b, c] = node.inputs as Ref[];
  const inner = (ref: Ref): Scores | undefined => readScores(ref, site, budget - 1);
  const masked = (scores: Scores | undefined, mask: Mask): Scores | undefined =>
    scores && { ...scores, masks: [...scores.masks, mask] };
  if (node.operator === 'add') return masked(inner(a), { addend: b }) ?? masked(inner(b), { addend: a });
  if (node.operator === 'where') {
    return (
      masked(inner(b), { condition: a, hides: false, fill: c }) ??
      masked(inner(c), { condition: a, hides: true, fill: b })
    );
  }

  const [operand, factor] = scalingOf(node, site) ?? [];
  if (!operand || !factor || !Number.isFinite(factor)) return undefined;
  const capped = site.madeBy(operand, 'tanh')?.inputs[0];
  const scores = inner(capped ?? operand);
  if (!scores || scores.softcap || scores.masks.length > 0) return undefined;
  return { ...scores, scale: scores.scale * factor, softcap: capped ? factor : 0 };
}
