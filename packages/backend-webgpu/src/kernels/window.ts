// Pooling and depthwise convolution: each channel on its own, under a sliding window.
import {
  type ConvStep,
  isOnBytes,
  lowestOf,
  type Pair,
  type PoolStep,
  permute,
  type View,
  type Window,
} from '@tensel/ir/internal';
import { vectorOf, type Width } from '../wgsl/access.ts';
import { literalCode, wgslType } from '../wgsl/expression.ts';
import { repeat } from '../wgsl/shader.ts';
import { declareStore, storesVectors } from './epilogue.ts';
import type { Kernel, StepDispatch } from './kernel.ts';
import { packWeights } from './weights.ts';
import { leftZeroCode, rightZerosReader } from './zero-points.ts';

/**
 * Declares `cornerOf(pixel)`: x and y of the first tap of an output pixel, and the first pixel of its image.
 * Returns statements that name the input's `extent` and the `dilation`.
 */
export function windowParameters(
  kernel: Kernel,
  { stride, dilation, padding, outputSize }: Window,
  input: View,
): string {
  const [, height, width] = input.shape;
  const vector = ([y, x]: Pair): string => `vec2(${kernel.int(x)}, ${kernel.int(y)})`;
  kernel.declare(`fn cornerOf(pixel: i32) -> vec3i {
    ${kernel.unravel('pixel', { x: outputSize[1], y: outputSize[0] }, 'image')}
    return vec3(vec2(x, y) * ${vector(stride)} - ${vector(padding)}, image * ${kernel.int(height * width)});
  }`);
  return `let extent = ${vector([height, width])}; let dilation = ${vector(dilation)};`;
}

export function isDepthwise({ groups, inputs: [, weights] }: ConvStep): boolean {
  return groups > 1 && weights.shape[0] === groups && weights.shape[3] === 1;
}

function weightCode(kernel: Kernel, weights: View, width: Width): string {
  const taps = permute(weights, [3, 1, 2, 0]);
  const { constant } = taps.storage;
  const isPacked = constant !== undefined && !constant.quantization;
  const { storage, offset, strides } = isPacked
    ? packWeights(taps, taps.shape.slice(-2), kernel.context.usesHalves)
    : taps;
  const [, yStep, xStep, channelStep] = strides.map((stride) => kernel.int(stride));
  const place = `${kernel.int(offset)} + tapY * ${yStep} + tapX * ${xStep} + channel * ${channelStep}`;
  const read = kernel.reader(storage, isPacked ? width : 1);
  if (isPacked || width === 1) return read(place);
  return `vec4(${repeat(4, (lane) => read(`${place} + ${lane} * ${channelStep}`), ',')})`;
}

interface Combining {
  readonly prologue: string;
  /** Code for the first `result`, for the `value` of a tap outside the input, and for the next `result`. */
  readonly first: string;
  readonly outside: string;
  readonly next: string;
  /** Code for what is stored, if that is not `result`. */
  readonly last?: string;
}

/**
 * WGSL lets a GPU assume that floats are finite. So the largest is found among integers in the same order, which flipping
 * the lower bits of a negative float gives, and takes back.
 */
function largestFloatOf(kernel: Kernel, width: Width): Combining {
  const [floats, ints] = [vectorOf('f32', width), vectorOf('i32', width)];
  kernel.declare(
    `fn flipped(bits: ${ints}) -> ${ints} { return select(bits, bits ^ ${ints}(0x7fffffff), bits < ${ints}()); }`,
  );
  const isNumber = `(bitcast<${ints}>(value) & ${ints}(0x7fffffff)) <= ${ints}(0x7f800000)`;
  return {
    prologue: '',
    first: `flipped(${ints}(-0x800000))`,
    outside: '0',
    next: `select(result, max(result, flipped(bitcast<${ints}>(value))), (${isNumber}) & ${width === 1 ? 'isInside' : 'vec4(isInside)'})`,
    last: `bitcast<${floats}>(flipped(result))`,
  };
}

function combiningOf(kernel: Kernel, step: ConvStep | PoolStep, width: Width): Combining {
  const { format, type } = step.inputs[0].storage;
  const fromZero = { prologue: '', first: '0', outside: '0' };
  if (step.kind === 'pool') {
    if (step.operation === 'sum') return { ...fromZero, next: 'result + value' };
    if (type === 'f32') return largestFloatOf(kernel, width);
    const lowest = literalCode(kernel, lowestOf(format), type);
    return { prologue: '', first: lowest, outside: lowest, next: 'select(result, value, value > result)' };
  }
  const weight = weightCode(kernel, step.inputs[1], width);
  if (!isOnBytes(step)) return { ...fromZero, next: `fma(value, ${weight}, result)` };
  const prologue = `
    let leftZero = ${leftZeroCode(kernel, step)};
    let rightZeros = ${rightZerosReader(kernel, step, width)('channel')};`;
  return { prologue, first: '0', outside: 'leftZero', next: `result + (value - leftZero) * (${weight} - rightZeros)` };
}

export function windowKernel(kernel: Kernel, step: ConvStep | PoolStep): StepDispatch[] {
  const [input] = step.inputs;
  const [pixels, channels] = step.output.shape;
  const isConv = step.kind === 'conv';
  const width = storesVectors(step) && input.offset % 4 === 0 ? 4 : 1;
  const type = vectorOf(wgslType(input.storage.type), width);
  declareStore(kernel, step, width);

  // Constant bounds let the compiler unroll a convolution. A pool's may follow the input's size.
  const [tapsY, tapsX] = step.window.size.map((size) => (isConv ? size : kernel.int(size)));
  const { prologue, first, outside, next, last } = combiningOf(kernel, step, width);
  const place = `${kernel.int(input.offset)} + pixel * ${kernel.int(channels)} + channel`;
  const body = `
    ${kernel.unravel('thread', { vector: channels / width }, 'row')}
    ${windowParameters(kernel, step.window, input)}
    let channel = vector * ${width};
    let corner = cornerOf(row);
    ${prologue}
    let nothing = ${type}(${outside});
    var result = ${last ? first : `${type}(${first})`};
    for (var tapY = 0; tapY < ${tapsY}; tapY++) {
      for (var tapX = 0; tapX < ${tapsX}; tapX++) {
        let at = corner.xy + vec2(tapX, tapY) * dilation;
        let isInside = all(vec2u(at) < vec2u(extent));
        let pixel = select(0, corner.z + at.y * extent.x + at.x, isInside);
        let value = select(nothing, ${kernel.reader(input.storage, width)(place)}, isInside);
        result = ${next};
      }
    }
    store(row, channel, ${last ?? 'result'});`;
  return [kernel.forEach((pixels * channels) / width, body)];
}
