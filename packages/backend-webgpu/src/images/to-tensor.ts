// Picture to tensor in one dispatch, from the same plan as the sampler's own.
import type { Format } from '@tensel/ir/internal';
import { sizeOf } from '@tensel/ops/internal';
import type { Size } from '@tensel/sampler';
import type { AxisTable, PicturePlan, SeparableSampling, WarpSampling } from '@tensel/sampler/internal';
import { uploadArray } from '../buffers.ts';
import { dispatchNow } from '../pipelines.ts';
import { bindElements } from '../wgsl/access.ts';
import type { WgslType } from '../wgsl/expression.ts';
import { repeat, Shader } from '../wgsl/shader.ts';
import type { ImageShader } from './texture.ts';

/** Puts an array in a buffer that lasts for the dispatch, and returns the name that the shader reads it by. */
type Upload = (data: ArrayBufferView, type: WgslType) => string;

export interface LevelSource {
  readonly size: Size;
  /** Whether its levels are whole, which they then stay over a background. */
  readonly isBytes: boolean;
  /** Statements that give the `levels` of a `pixel`: red, green, blue and alpha from 0 to 255. */
  code(shader: ImageShader, upload: Upload): string;
}

const CHANNELS = {
  rgb: 'color',
  rgba: 'color',
  bgr: 'color.bgra',
  bgra: 'color.bgra',
  gray: 'vec4(dot(color.rgb, vec3(0.299, 0.587, 0.114)))',
};

function separableCode(shader: ImageShader, { columns, rows }: SeparableSampling, upload: Upload): string {
  const loop = (name: string, place: string, { taps, indices, weights }: AxisTable): string => {
    const count = shader.int(taps);
    return `for (var tap = ${place} * ${count}; tap < (${place} + 1) * ${count}; tap++) {
      let ${name} = ${upload(indices, 'i32')}[tap];
      let ${name}Weight = ${upload(weights, 'f32')}[tap];`;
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

function declareLevels(shader: ImageShader, source: LevelSource, { background }: PicturePlan, upload: Upload): void {
  const behind = background && shader.floats(background.map((level) => Math.max(0, Math.min(255, level))));
  const blend = `mix(${behind}, levels.rgb, levels.a / 255)`;
  shader.declare(`fn levelsAt(pixel: vec2i) -> vec4f {
    ${source.code(shader, upload)}
    return ${behind ? `vec4(${source.isBytes ? `floor(${blend} + 0.5)` : blend}, levels.a)` : 'levels'};
  }`);
}

const LEVEL_BOUNDS: Partial<Record<Format, string>> = { u8: 'vec4(0), vec4(255)', i8: 'vec4(-128), vec4(127)' };

/** The format is one of floats, or `u8` or `i8` for levels, which are rounded and clamped. */
export function writeTensor(
  device: GPUDevice,
  source: LevelSource,
  plan: PicturePlan,
  target: GPUBuffer,
  format: Format,
): void {
  const { size, content, sampling, layout, mean, scale } = plan;
  const shader: ImageShader = new Shader();
  const uploaded: GPUBuffer[] = [];
  const upload: Upload = (data, type) => {
    const buffer = uploadArray(device, data);
    uploaded.push(buffer);
    return shader.bind({ buffer }, `array<${type}>`, '<storage>');
  };
  const hasBorder = plan.outside === 'pad';
  declareLevels(shader, source, plan, upload);
  const output = bindElements(shader, { buffer: target }, { format }, { isWritable: true });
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
      ${sampling.kind === 'warp' ? warpCode(shader, sampling, source.size, hasBorder) : separableCode(shader, sampling, upload)}
      color = sum ${hasBorder ? '+ (1 - covered) * color' : ''};
    }
    let values = (${CHANNELS[plan.channels]} - ${perChannel(mean)}) * ${perChannel(scale)};
    let stored = ${LEVEL_BOUNDS[format] ? `vec4i(clamp(round(values), ${LEVEL_BOUNDS[format]}))` : 'values'};
    ${repeat(mean.length, (channel) => output.write(`thread * pixelStep + ${channel} * channelStep`, `stored[${channel}]`))}`;
  dispatchNow(device, shader.forEach(sizeOf(size), body));
  for (const buffer of uploaded) buffer.destroy();
}
