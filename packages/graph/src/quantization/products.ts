// A product of two dequantised tensors is the product of their bytes, scaled afterwards.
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

function productOf(scales: readonly (Ref | undefined)[], { emit }: Rewriter): Ref | undefined {
  const floats = scales.flatMap((scale) => (scale ? emit('cast', [scale], { to: 'float32' }, 'float32') : []));
  return floats.length < 2 ? floats[0] : emit('mul', floats, {}, 'float32');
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
  if (bias) {
    const aligned = emit('alignWith', [emit('cast', [bias], { to: dtype }, dtype), sums], { axis: 1 }, dtype);
    emit('add', [scaled, aligned], {}, outputs);
  }
  return true;
};
