// Picture to tensor in one dispatch, from the same plan as the sampler's own.
import type { GpuPicture } from '@tensel/graph/internal';
import { type DType, invalidInput, messageOf, type Shape, sizeOf } from '@tensel/ops/internal';
import type { PictureToTensorOptions } from '@tensel/sampler';
import {
  type AxisTable,
  type PicturePlan,
  planPicture,
  type SeparableSampling,
  type WarpSampling,
} from '@tensel/sampler/internal';
import { uploadArray } from '../buffers.ts';
import { TEXTURE } from '../device.ts';
import { dispatchNow } from '../pipelines.ts';
import { type BufferTensor, filledTensor } from '../tensors.ts';
import { repeat, Shader } from '../wgsl/shader.ts';
import { checkTextureSize, type ImageShader, texelTypeOf } from './texture.ts';

type Size = [width: number, height: number];
type Upload = (data: ArrayBufferView) => GPUBuffer;

const CHANNELS = {
  rgb: 'color',
  rgba: 'color',
  bgr: 'color.bgra',
  bgra: 'color.bgra',
  gray: 'vec4(dot(color.rgb, vec3(0.299, 0.587, 0.114)))',
};

function sizeOfPicture(picture: GpuPicture): Size {
  if ('videoWidth' in picture) return [picture.videoWidth, picture.videoHeight];
  return 'displayWidth' in picture ? [picture.displayWidth, picture.displayHeight] : [picture.width, picture.height];
}

function separableCode(shader: ImageShader, { columns, rows }: SeparableSampling, upload: Upload): string {
  const loop = (name: string, place: string, { taps, indices, weights }: AxisTable): string => {
    const [indexArray, weightArray] = [indices, weights].map((data) =>
      shader.bind({ buffer: upload(data) }, data === indices ? 'array<i32>' : 'array<f32>', '<storage>'),
    );
    const count = shader.int(taps);
    return `for (var tap = ${place} * ${count}; tap < (${place} + 1) * ${count}; tap++) {
      let ${name} = ${indexArray}[tap];
      let ${name}Weight = ${weightArray}[tap];`;
  };
  return `${loop('row', 'at.y', rows)} ${loop('column', 'at.x', columns)}
    sum += rowWeight * columnWeight * levelsAt(vec2(column, row));
    covered += rowWeight * columnWeight;
  }}`;
}

function warpCode(shader: ImageShader, { map, filter, samples }: WarpSampling, size: Size, hasBorder: boolean): string {
  const [first, second, third] = [0, 3, 6].map((start) => shader.floats(map.slice(start, start + 3)));
  return `
    let samples = ${shader.floats(samples)};
    let size = ${shader.floats(size)};
    for (var down = 0.5; down < samples.y; down += 1) {
      for (var across = 0.5; across < samples.x; across += 1) {
        let point = vec3(vec2f(at) + vec2(across, down) / samples, 1);
        let divisor = dot(${third}, point);
        let mapped = vec2(divideClosely(dot(${first}, point), divisor), divideClosely(dot(${second}, point), divisor));
        let position = ${filter === 'nearest' ? 'floor(mapped)' : 'mapped - 0.5'};
        let inside = ${hasBorder ? 'saturate(min(position + 1, size - position))' : 'vec2f(1)'};
        let weight = inside.x * inside.y / (samples.x * samples.y);
        let clamped = clamp(position, vec2f(), size - 1);
        let low = vec2i(clamped);
        let high = vec2i(ceil(clamped));
        let share = fract(clamped);
        let upper = mix(levelsAt(low), levelsAt(vec2(high.x, low.y)), share.x);
        sum += weight * mix(upper, mix(levelsAt(vec2(low.x, high.y)), levelsAt(high), share.x), share.y);
        covered += weight;
      }
    }`;
}

/** Declares `levelsAt(pixel)`: red, green, blue and alpha from 0 to 255, over the background if there is one. */
function declareLevels(shader: ImageShader, texture: GPUTexture, { background }: PicturePlan): void {
  const { format } = texture;
  const type = texelTypeOf(format);
  const name = shader.bind(texture.createView({ dimension: '2d' }), `texture_2d<${type}>`);
  const behind = background && shader.floats(background.map((level) => Math.max(0, Math.min(255, level))));
  const isBytes = /8unorm/.test(format);
  const rounded = (levels: string): string => (isBytes ? `floor(${levels} + 0.5)` : levels);
  shader.declare(`fn levelsAt(pixel: vec2i) -> vec4f {
    var texel = vec4f(textureLoad(${name}, pixel, 0));
    ${format.endsWith('srgb') ? 'texel = vec4(select(1.055 * pow(texel.rgb, vec3(1 / 2.4)) - 0.055, 12.92 * texel.rgb, texel.rgb < vec3(0.0031308)), texel.a);' : ''}
    let levels = ${rounded(`texel.${/^r\d/.test(format) ? 'rrra' : 'rgba'} * ${type === 'f32' ? 255 : 1}`)};
    let alpha = ${/^(rgba|bgra|rgb10a)/.test(format) ? 'levels.a' : '255f'};
    return vec4(${behind ? rounded(`mix(${behind}, levels.rgb, alpha / 255)`) : 'levels.rgb'}, alpha);
  }`);
}

function convert(device: GPUDevice, texture: GPUTexture, plan: PicturePlan, target: GPUBuffer, isBytes: boolean): void {
  const { size, content, sampling, layout, mean, scale } = plan;
  const shader: ImageShader = new Shader();
  const tables: GPUBuffer[] = [];
  const upload: Upload = (data) => tables[tables.push(uploadArray(device, data)) - 1];
  const hasBorder = plan.outside === 'pad';
  declareLevels(shader, texture, plan);
  const output = shader.bind({ buffer: target }, `array<${isBytes ? 'i32' : 'f32'}>`, '<storage, read_write>');
  const [pixelStep, channelStep] = layout === 'nchw' ? [1, sizeOf(size)] : [mean.length, 1];
  const perChannel = (values: number[]): string => shader.floats([...values, 0, 0, 0].slice(0, 4));
  const body = `
    ${shader.ints({ pixelStep, channelStep, left: content.x, top: content.y, width: content.width, height: content.height })}
    ${shader.unravel('thread', { x: size[0] }, 'y')}
    let at = vec2(x - left, y - top);
    var color = ${perChannel(plan.pad)};
    if (all(vec2u(at) < vec2u(vec2(width, height)))) {
      var sum = vec4f();
      var covered = 0f;
      ${sampling.kind === 'warp' ? warpCode(shader, sampling, sizeOfPicture(texture), hasBorder) : separableCode(shader, sampling, upload)}
      color = sum ${hasBorder ? '+ (1 - covered) * color' : ''};
    }
    let values = (${CHANNELS[plan.channels]} - ${perChannel(mean)}) * ${perChannel(scale)};
    let stored = ${isBytes ? 'vec4i(clamp(round(values), vec4(0), vec4(255)))' : 'values'};
    ${repeat(mean.length, (channel) => `${output}[thread * pixelStep + ${channel} * channelStep] = stored[${channel}];`)}`;
  dispatchNow(device, shader.forEach(sizeOf(size), body));
  for (const table of tables) table.destroy();
}

/** The picture has been read when this returns, so a frame may be closed and a canvas redrawn. */
export function takePicture(
  device: GPUDevice,
  picture: GpuPicture,
  options: PictureToTensorOptions,
  dtype: DType,
): { shape: Shape; resident: BufferTensor } {
  const size = sizeOfPicture(picture);
  if (sizeOf(size) === 0) invalidInput('the picture has no pixels: it is closed, or not loaded yet');
  checkTextureSize(device, size, 'maxTextureDimension2D');
  const plan = planPicture(size, options);
  const isBytes = dtype === 'uint8';
  const fill = (target: GPUBuffer): void => {
    if ('createView' in picture) {
      convert(device, picture, plan, target, isBytes);
      return;
    }
    const usage = TEXTURE.copyTarget | TEXTURE.sampled | TEXTURE.attachment;
    const texture = device.createTexture({ size, format: 'rgba8unorm', usage });
    try {
      device.queue.copyExternalImageToTexture({ source: picture }, { texture }, size);
      convert(device, texture, plan, target, isBytes);
    } catch (error) {
      invalidInput(`the picture cannot be read: ${messageOf(error)}`);
    } finally {
      texture.destroy();
    }
  };
  const resident = filledTensor(
    device,
    isBytes ? 'int32' : 'float32',
    sizeOf(plan.shape),
    fill,
    'the picture cannot be read',
  );
  return { shape: plan.shape, resident };
}
