// Pooling and depthwise convolution: each channel on its own, under a sliding window.
import { type ConvStep, type Pair, type PoolStep, permute, type View, type Window } from '@tensel/ir/internal';
import { vectorOf, type Width } from '../wgsl/access.ts';
import { declareStore, storesVectors } from './epilogue.ts';
import type { Kernel, StepDispatch } from './kernel.ts';
import { packWeights } from './weights.ts';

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
  const { storage, offset, strides } = taps.storage.constant ? packWeights(kernel, taps, taps.shape.slice(-2)) : taps;
  const [, yStep, xStep, channelStep] = strides.map((stride) => kernel.int(stride));
  const place = `${kernel.int(offset)} + tapY * ${yStep} + tapX * ${xStep} + channel * ${channelStep}`;
  return kernel.reader(storage, width)(place);
}

export function windowKernel(kernel: Kernel, step: ConvStep | PoolStep): StepDispatch[] {
  const [input, weights] = step.inputs;
  const [pixels, channels] = step.output.shape;
  const isConv = step.kind === 'conv';
  const canVectorize = storesVectors(step) && input.offset % 4 === 0 && (!isConv || weights.storage.constant);
  const width = canVectorize ? 4 : 1;
  const type = vectorOf('f32', width);
  const isMax = !isConv && step.operation === 'max';
  declareStore(kernel, step, width);

  // Constant bounds let the compiler unroll a convolution. A pool's may follow the input's size.
  const [tapsY, tapsX] = step.window.size.map((size) => (isConv ? size : kernel.int(size)));
  const pooled = isMax ? 'select(result, value, value > result)' : 'result + value';
  const combined = isConv ? `fma(value, ${weightCode(kernel, weights, width)}, result)` : pooled;
  const place = `${kernel.int(input.offset)} + pixel * ${kernel.int(channels)} + channel`;
  const body = `
    ${kernel.unravel('thread', { vector: channels / width }, 'row')}
    ${windowParameters(kernel, step.window, input)}
    let channel = vector * ${width};
    let corner = cornerOf(row);
    let nothing = ${type}(${isMax ? kernel.float(-Infinity) : 0});
    var result = nothing;
    for (var tapY = 0; tapY < ${tapsY}; tapY++) {
      for (var tapX = 0; tapX < ${tapsX}; tapX++) {
        let at = corner.xy + vec2(tapX, tapY) * dilation;
        let isInside = all(vec2u(at) < vec2u(extent));
        let pixel = select(0, corner.z + at.y * extent.x + at.x, isInside);
        let value = select(nothing, ${kernel.reader(input.storage, width)(place)}, isInside);
        result = ${combined};
      }
    }
    store(row, channel, result);`;
  return [kernel.forEach((pixels * channels) / width, body)];
}
