// A product of two dequantised tensors is the product of their bytes, scaled afterwards.
import { type DType, sizeOf } from '@tensel/ops/internal';
import { constantRef, storedForm } from '../constant-ref.ts';
import { scalarOf } from '../fusions/match.ts';
import type { GraphNode, Ref } from '../graph.ts';
import { asDequantized, type Dequantized, type Rewriter, type Rule } from './rewrite.ts';

const ON_BYTES: Readonly<Record<string, string>> = {
  conv: 'byteConv',
  integerConv: 'byteConv',
  matmul: 'byteMatmul',
  integerMatmul: 'byteMatmul',
};

/** Whether the second factor's scales are the same all along each sum. */
function variesByColumnOnly(
  { operator, attributes }: GraphNode,
  { levels, axis }: Dequantized,
  { analysis }: Rewriter,
): boolean {
  if (axis === undefined) return true;
  const rank = analysis.shapeOf(levels)?.length;
  const columnAxis = ON_BYTES[operator] === 'byteConv' ? 0 : attributes.transposeB ? -2 : -1;
  return rank !== undefined && rank > 1 && (axis === columnAxis || Math.abs(axis - columnAxis) === rank);
}

function castTo(dtype: DType, x: Ref, { emit }: Rewriter): Ref {
  return x.dtype === dtype ? x : emit('cast', [x], { to: dtype }, dtype);
}

function productOf(scales: readonly (Ref | undefined)[], rewriter: Rewriter): Ref | undefined {
  const [a, b] = scales.flatMap((scale) => (scale ? castTo('float32', scale, rewriter) : []));
  const factor = scalarOf(a);
  if (!b?.constant || factor === undefined) return b ? rewriter.emit('mul', [a, b], {}, 'float32') : a;
  // The rules that follow look for a constant.
  const data = (b.constant.data as Float32Array).map((value) => value * factor);
  return { dtype: 'float32', constant: { dtype: 'float32', shape: b.constant.shape, data } };
}

/** A convolution's bias, shaped to broadcast over its sums. */
function alongChannels(bias: Ref, sums: Ref, { analysis, emit }: Rewriter): Ref {
  const [, channels, ...sizes] = analysis.shapeOf(sums) ?? [];
  if (!bias.constant || sizeOf(bias.constant.shape) !== channels) {
    return emit('alignWith', [bias, sums], { axis: 1 }, bias.dtype);
  }
  return constantRef(bias.dtype, [channels, ...sizes.map(() => 1)], storedForm(bias.constant));
}

export const multiplyBytes: Rule = (node, rewriter) => {
  const { operator, inputs, attributes, outputs } = node;
  if (!Object.hasOwn(ON_BYTES, operator)) return false;
  const [a, b] = [asDequantized(inputs[0], rewriter), asDequantized(inputs[1], rewriter)];
  if (!a || !b || a.axis !== undefined || !variesByColumnOnly(node, b, rewriter)) return false;
  const { emit } = rewriter;
  const factors = [a.levels, b.levels, a.zeroPoint, b.zeroPoint];
  const [{ dtype }] = outputs;
  if (dtype === 'int32') {
    if (a.scale || b.scale) return false;
    emit(ON_BYTES[operator], factors, attributes, outputs);
    return true;
  }
  const sums = emit(ON_BYTES[operator], factors, attributes, 'int32');
  const scaling = { axis: operator === 'conv' ? 1 : -1, dtype };
  const bias = inputs[2];
  const scaled = emit('dequantize', [sums, productOf([a.scale, b.scale], rewriter)], scaling, bias ? dtype : outputs);
  if (bias) emit('add', [scaled, alongChannels(castTo(dtype, bias, rewriter), sums, rewriter)], {}, outputs);
  return true;
};
