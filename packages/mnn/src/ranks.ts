// Several of MNN's operators depend on a tensor's rank, so ranks are followed as far as they show without shapes.
import type { Operand, OperatorName, Ref } from '@tensel/graph';
import { elementwiseRows, sizeOf } from '@tensel/ops/internal';

// biome-ignore format: a plain list
const KEEPING_RANK: ReadonlySet<OperatorName> = new Set<OperatorName>([
  'averagePool', 'batchNorm', 'cast', 'clampedPool', 'concat', 'conv', 'convTranspose', 'convTransposeTo', 'cut',
  'depthToSpace', 'dequantize', 'globalPool', 'groupNorm', 'interpolate', 'layerNorm', 'maxPool', 'moveAxis', 'moveChannels', 'pad',
  'quantize', 'slice', 'sliceBySize', 'softmax', 'spaceToDepth', 'tile', 'transpose',
]);

const ranks = new WeakMap<Ref, number>();

/** NaN where it takes shapes to tell. */
export function rankOf(operand: Operand): number {
  if (typeof operand !== 'object') return 0;
  return 'dtype' in operand ? (operand.constant?.shape.length ?? ranks.get(operand) ?? Number.NaN) : 1;
}

export function withRank(ref: Ref, rank: number): Ref {
  ranks.set(ref, rank);
  return ref;
}

/** How many entries a list has, or NaN. */
export function lengthOf(list: Operand): number {
  if (typeof list !== 'object') return Number.NaN;
  if (!('dtype' in list)) return list.length;
  return list.constant ? sizeOf(list.constant.shape) : Number.NaN;
}

export function rankAfter(name: OperatorName, operands: readonly Operand[]): number {
  const [first, second] = operands;
  if (Object.hasOwn(elementwiseRows, name)) return Math.max(...operands.map(rankOf));
  if (KEEPING_RANK.has(name)) return rankOf(first);
  const byName: Partial<Record<OperatorName, number>> = {
    gather: rankOf(first) + rankOf(second) - 1,
    rank: 0,
    reshape: lengthOf(second),
    shape: 1,
    size: 0,
    squeeze: rankOf(first) - lengthOf(second),
    unsqueeze: rankOf(first) + lengthOf(second),
  };
  return byName[name] ?? Number.NaN;
}
