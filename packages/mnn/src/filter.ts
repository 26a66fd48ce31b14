// A convolution's weights as an operand, in no more room than the file gives them.
import type { Ref } from '@tensel/graph';
import { constantRef, isWorthPacking, packLevels } from '@tensel/graph/internal';
import { createConstant, quantizedConstant } from '@tensel/ir/internal';
import type { Node } from './node.ts';
import type { Levels, Weights } from './weights.ts';

/** What the weights are multiplied with. Transposed convolutions take them as floats alone. */
export type Partner = 'bytes' | 'floats' | 'transposed';

export function countOf(weights: Weights | undefined): number {
  return (weights && 'scales' in weights ? weights.values : weights)?.length ?? 0;
}

function decodeRange(
  values: Int8Array,
  weights: Float32Array,
  from: number,
  to: number,
  scale: number,
  offset: number,
): void {
  for (let place = from; place < to; place++) weights[place] = values[place] * scale + offset;
}

function asFloats(node: Node, { values, scales, offsets }: Levels, shape: number[]): Ref {
  // The levels have been counted, at a byte each.
  node.translation.store.reserve(values.length, 3);
  const size = values.length / scales.length;
  const weights = new Float32Array(values.length);
  node.defer(weights.length, (start, end) => {
    for (let block = Math.floor(start / size); block * size < end; block++) {
      const [from, to] = [Math.max(start, block * size), Math.min(end, (block + 1) * size)];
      decodeRange(values, weights, from, to, scales[block], offsets?.[block] ?? 0);
    }
  });
  return node.floats(weights, shape);
}

/** For a product of bytes, each channel needs one scale, and a level that stands for 0. */
function asBytes(node: Node, { values, scales, offsets }: Levels, shape: number[]): Ref | undefined {
  const exact = scales.map((scale, channel) => (offsets?.[channel] ? -offsets[channel] / scale : 0));
  const zeroPoints = Int8Array.from(exact, Math.round);
  if (scales.length !== shape[0] || !exact.every((zero, channel) => Math.abs(zero - zeroPoints[channel]) < 1e-4))
    return undefined;
  const levels = node.builder.constant({ dtype: 'int8', shape, data: values });
  const zeros = node.builder.constant({ dtype: 'int8', shape: [scales.length], data: zeroPoints });
  return node.apply('dequantize', [levels, node.floats(scales), zeros], { axis: 0 });
}

function asPacked(node: Node, { values, bits, scales, offsets }: Levels, shape: number[]): Ref | undefined {
  const [rows] = shape;
  const blocking = { rows, depth: values.length / rows, bits, blockSize: values.length / scales.length };
  if (scales.length % rows !== 0 || !isWorthPacking(rows, blocking.depth)) return undefined;
  const source = {
    bytes: new Uint8Array(values.buffer),
    width: 8,
    isSigned: true,
    rowStride: blocking.depth,
    depthStride: 1,
  };
  const constant = quantizedConstant({
    ...blocking,
    levels: createConstant(
      'u8',
      packLevels(source, blocking, (length, work) => node.defer(length, work)),
    ),
    scales: createConstant('f32', scales),
    zeroPoints: 2 ** (bits - 1),
    offsets: offsets && createConstant('f32', offsets),
  });
  return constantRef('float32', shape, constant);
}

export function weightsAs(node: Node, weights: Weights | undefined, shape: number[], partner: Partner): Ref {
  if (!weights || weights instanceof Float32Array) return node.floats(weights, shape);
  node.checkWeights(countOf(weights), shape);
  if (weights instanceof Uint16Array) return constantRef('float32', shape, createConstant('f16', weights));
  return (
    (partner === 'bytes' ? asBytes(node, weights, shape) : undefined) ??
    (partner === 'transposed' ? undefined : asPacked(node, weights, shape)) ??
    asFloats(node, weights, shape)
  );
}
