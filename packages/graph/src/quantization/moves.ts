// Operators that only move or pick values can do so on the bytes.
import { scalarOf } from '../fusions/match.ts';
import type { GraphNode, Ref } from '../graph.ts';
import { axisIn, numbersOf } from '../shapes/rules.ts';
import {
  asDequantized,
  type Dequantized,
  isByte,
  isSingle,
  ordinaryScaleOf,
  type Rewriter,
  type Rule,
} from './rewrite.ts';

// biome-ignore format: a plain list
const MOVING: ReadonlySet<string> = new Set([
  'cut', 'depthToSpace', 'fitRank', 'flatten', 'gather', 'gatherElements', 'gatherND', 'moveAxis', 'moveChannels', 'reshape',
  'slice', 'sliceBySize', 'spaceToDepth', 'split', 'squeeze', 'tile', 'transpose', 'unsqueeze',
]);

function onlyMoves({ operator, attributes }: GraphNode): boolean {
  if (operator === 'resize') return attributes.filter === 'nearest' && attributes.coordinates !== 'tf-crop-and-resize';
  return MOVING.has(operator) || (operator === 'pad' && (attributes.mode ?? 'constant') !== 'constant');
}

function picksLargest({ operator, attributes }: GraphNode): boolean {
  return operator === 'maxPool' || (operator === 'clampedPool' && attributes.operation === 'max');
}

/** Where the scales lie after the node, if it can work on the levels. */
function granularityAfter(
  node: GraphNode,
  { levels, scale, axis }: Dequantized,
  { analysis }: Rewriter,
): object | undefined {
  if (axis === undefined) return onlyMoves(node) || (picksLargest(node) && ordinaryScaleOf(scale)) ? {} : undefined;
  const rank = analysis.shapeOf(levels)?.length ?? 0;
  const from = axisIn(axis, rank);
  if (from === undefined) return undefined;
  if (node.operator === 'gather' && !node.inputs[2]) {
    const picked = axisIn(node.attributes.axis as number, rank) ?? from;
    return picked === from ? undefined : { axis: picked < from ? from - rank : from };
  }
  if (node.operator !== 'transpose') return undefined;
  const to = node.inputs[1] ? (numbersOf(node.inputs[1])?.indexOf(from) ?? -1) : rank - 1 - from;
  return to < 0 ? undefined : { axis: to };
}

export const dequantizeLater: Rule = (node, rewriter) => {
  const { operator, inputs, attributes, outputs } = node;
  const x = asDequantized(inputs[0], rewriter);
  const granularity = x && granularityAfter(node, x, rewriter);
  if (!granularity) return false;
  const moved = outputs.map((): Ref => ({ dtype: x.levels.dtype }));
  rewriter.emit(operator, inputs.with(0, x.levels), attributes, moved);
  for (const [index, result] of outputs.entries()) {
    rewriter.emit('dequantize', [moved[index], x.scale, x.zeroPoint], { ...granularity, dtype: result.dtype }, [
      result,
    ]);
  }
  return true;
};

/** The zero point stands for 0. */
export const padWithZeroPoint: Rule = ({ operator, inputs, attributes, outputs }, rewriter) => {
  const [given, amounts, fill, axes] = inputs;
  const x = operator === 'pad' && (!fill || scalarOf(fill) === 0) ? asDequantized(given, rewriter) : undefined;
  if (!x || x.axis !== undefined) return false;
  const padded = rewriter.emit('pad', [x.levels, amounts, x.zeroPoint, axes], attributes, x.levels.dtype);
  rewriter.emit('dequantize', [padded, x.scale, x.zeroPoint], { dtype: outputs[0].dtype }, outputs);
  return true;
};

/** Each part is then copied as bytes, with whatever rescaling it needs on the way. */
export const quantizeBeforeConcat: Rule = ({ operator, inputs, attributes, outputs }, rewriter) => {
  const [x, ...parameters] = inputs as Ref[];
  const concat = operator === 'quantize' && rewriter.isPrivate(x) ? rewriter.makerOf(x) : undefined;
  if (concat?.operator !== 'concat' || !parameters.every((each) => isSingle(each, rewriter.analysis))) return false;
  const [{ dtype }] = outputs;
  const parts = concat.inputs.map((part) => rewriter.emit(operator, [part, ...parameters], attributes, dtype));
  rewriter.emit('concat', parts, concat.attributes, outputs);
  return true;
};

export const cancelRequantizing: Rule = ({ operator, inputs, outputs }, rewriter) => {
  const [given, scale, zeroPoint] = inputs as Ref[];
  const x = operator === 'quantize' && given.dtype === 'float32' ? asDequantized(given, rewriter) : undefined;
  if (!x || !isByte(outputs[0]) || x.levels.dtype !== outputs[0].dtype || scale.dtype !== 'float32') return false;
  const zeroOf = (ref: Ref | undefined): number => (ref ? (scalarOf(ref) ?? Number.NaN) : 0);
  if (!ordinaryScaleOf(scale) || scalarOf(scale) !== scalarOf(x.scale) || zeroOf(zeroPoint) !== zeroOf(x.zeroPoint))
    return false;
  rewriter.emit('identity', [x.levels], {}, outputs);
  return true;
};
