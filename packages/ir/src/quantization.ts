// Float weights that are stored as small integers. To a plan they are a float32 constant like any other, so all steps can
// read them. A backend that knows `Constant.quantization` keeps them packed, and decodes them inside its kernels.
import type { TensorData } from '@tensel/ops/internal';
import { type Constant, type Quantization, Weight } from './constant.ts';
import { widenElements } from './format.ts';
import { isPermutation, type View } from './view.ts';

const WORD_BITS = 32;

export function blocksPerRow({ depth, blockSize }: Pick<Quantization, 'depth' | 'blockSize'>): number {
  return Math.ceil(depth / blockSize);
}

/** Each block's levels start on a 32-bit word. */
export function wordsPerBlock({ bits, blockSize }: Pick<Quantization, 'bits' | 'blockSize'>): number {
  return Math.ceil((blockSize * bits) / WORD_BITS);
}

function decode(quantization: Quantization): Float32Array {
  const { rows, depth, bits, blockSize, zeroPoints } = quantization;
  const numbersIn = (part: Constant | undefined): ArrayLike<number> | undefined =>
    part && (widenElements(part.read(), part.format) as ArrayLike<number>);
  const levels = quantization.levels.read() as Uint8Array;
  const scales = numbersIn(quantization.scales) as ArrayLike<number>;
  const zeros = typeof zeroPoints === 'number' ? undefined : numbersIn(zeroPoints);
  const [offsets, codebook] = [numbersIn(quantization.offsets), numbersIn(quantization.codebook)];
  const [blocks, blockBytes] = [blocksPerRow(quantization), 4 * wordsPerBlock(quantization)];
  const weights = new Float32Array(rows * depth);
  for (let block = 0, place = 0; block < rows * blocks; block++) {
    const [scale, zero, offset] = [scales[block], zeros?.[block] ?? (zeroPoints as number), offsets?.[block] ?? -0];
    const count = Math.min(blockSize, depth - (block % blocks) * blockSize);
    for (let bit = 0; bit < count * bits; bit += bits) {
      const level = (levels[block * blockBytes + (bit >> 3)] >> (bit & 7)) & ((1 << bits) - 1);
      weights[place++] = ((codebook ? codebook[level] : level) - zero) * scale + offset;
    }
  }
  return weights;
}

/** Each `read` decodes all of it. */
export function quantizedConstant(quantization: Quantization): Constant {
  const { rows, depth } = quantization;
  return { format: 'f32', length: rows * depth, quantization, read: () => decode(quantization) };
}

/**
 * A constant that lasts as long as its model, and the new weights that hold its elements: itself, or its packed parts.
 * An array that is `known` already, such as the levels of a tied embedding, is held once.
 */
export function asWeights(
  constant: Constant,
  known = new Map<TensorData, Weight>(),
): { whole: Constant; parts: Weight[] } {
  const parts: Weight[] = [];
  const weightOf = (part: Constant): Weight => {
    const data = part.read();
    if (!known.has(data)) known.set(data, parts[parts.push(new Weight(part.format, data)) - 1]);
    return known.get(data) as Weight;
  };
  if (!constant.quantization) return { whole: weightOf(constant), parts };
  const { levels, scales, zeroPoints, offsets } = constant.quantization;
  const whole = quantizedConstant({
    ...constant.quantization,
    levels: weightOf(levels),
    scales: weightOf(scales),
    zeroPoints: typeof zeroPoints === 'number' ? zeroPoints : weightOf(zeroPoints),
    offsets: offsets && weightOf(offsets),
  });
  return { whole, parts };
}

/** The quantisation of a view that shows all of such a constant, with one of its rows at each index along `axis`. */
export function quantizationAlong(view: View, axis: number): Quantization | undefined {
  const quantization = view.storage.constant?.quantization;
  const { shape, strides } = view;
  const fits = shape[axis] === quantization?.rows && (shape[axis] === 1 || strides[axis] === quantization.depth);
  return fits && isPermutation(view) ? quantization : undefined;
}
