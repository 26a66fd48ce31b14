// OpenCL's addressing and filtering in WGSL. Hardware samplers have no border, and promise no precision.
import type { TexelValues } from '@tensel/formats';
import { invalidInput, withSampler } from '@tensel/ops/internal';
import { createSampler, type Sampler, type SamplerDescription } from '@tensel/sampler';
import { createStorageBuffer, readBuffer, uploadArray } from '../buffers.ts';
import { guarded } from '../device.ts';
import { dispatchNow } from '../pipelines.ts';
import type { WgslType } from '../wgsl/expression.ts';
import { repeat, Shader } from '../wgsl/shader.ts';
import type { GpuImage } from './image.ts';
import { type ImageShader, texelTypeOf } from './texture.ts';

const ARRAYS = { f32: Float32Array, i32: Int32Array, u32: Uint32Array };

const axesOf = ({ kind }: GpuImage): number => Number.parseInt(kind, 10);
const isArray = ({ kind }: GpuImage): boolean => kind.endsWith('array');
const viewDimensionOf = ({ kind }: GpuImage): GPUTextureViewDimension => (kind === '3d' ? kind : '2d-array');
const textureTypeOf = (image: GpuImage): string =>
  `texture_${viewDimensionOf(image).replace('-', '_')}<${texelTypeOf(image.texture.format)}>`;

/** What a coordinate becomes, and then what an index does. Both are within a texel of the image by then. */
const ADDRESSING: Partial<Record<Sampler['addressing'], [fold: string, address: string]>> = {
  'clamp-to-edge': ['point', 'clamp(index, vec3(0), size - 1)'],
  repeat: ['point - floor(point)', '(index + size) % size'],
  'mirrored-repeat': ['abs(point - 2 * round(0.5 * point))', 'clamp(index, vec3(0), size - 1)'],
};

/** Integers are blended as their distances from the first corner, so that equal texels of any size stay as they are. */
function blendCode(type: WgslType, { integerFilter }: Sampler, corners: string, first: string): string {
  if (type === 'f32') return `var sum = vec4f(); ${corners} sum += weight * texel; } return sum;`;
  if (!integerFilter)
    invalidInput("the linear filter is undefined on integers: set the sampler's integerFilter to truncate or round");
  const goesUp =
    integerFilter === 'round'
      ? '(rest > vec4(0.5)) | ((rest == vec4(0.5)) & !isNegative)'
      : '(rest > vec4(0)) & isNegative';
  return `let base = ${first};
    var sum = vec4f();
    ${corners}
      sum += weight * select(vec4f(vec4u(texel - base)), -vec4f(vec4u(base - texel)), texel < base);
    }
    let rest = sum - floor(sum);
    let distance = vec4<${type}>(vec4u(abs(floor(sum))));
    let whole = select(base + distance, base - distance, sum < vec4(0));
    let isNegative = whole < vec4(0);
    return whole + vec4<${type}>(${goesUp});`;
}

/**
 * WGSL for `fn name(image, point: vec3f)`, which reads images of this kind and format through the sampler.
 * `image` is a `texture_3d`, or for every other kind a `texture_2d_array`. An array's layer follows its coordinates.
 * A read that finds the border sets the private variable `nameMetBorder`.
 */
export function samplerWgsl(name: string, image: GpuImage, description: SamplerDescription): string {
  const sampler = withSampler(() => createSampler(description));
  if (!/^[a-z]\w*$/i.test(name)) invalidInput(`${JSON.stringify(name)} is no name for a WGSL function`);
  if (!(axesOf(image) > 0) || image.kind === '1d-buffer')
    invalidInput(`a ${image.kind} image cannot be read through a sampler`);
  const axes = axesOf(image);
  const type = texelTypeOf(image.texture.format);
  const is3d = axes === 3;
  const [fold, address] = ADDRESSING[sampler.addressing] ?? ['point', 'index'];
  const size = `let size = vec3i(vec3(textureDimensions(image)${is3d ? '' : ', 1'}));`;
  const fetch = (index: string): string => `${name}Texel(image, ${index}, layer)`;
  // Without an addressing mode, a tap of no weight is no reason to leave the image.
  const upper = sampler.addressing === 'none' ? 'isUpper & (fraction > vec3(0))' : 'isUpper';
  const corners = `for (var corner = 0u; corner < ${1 << axes}; corner++) {
    let isUpper = (vec3(corner) & vec3(1, 2, 4)) != vec3(0);
    let weights = select(1 - fraction, fraction, isUpper);
    let weight = ${repeat(axes, (axis) => `weights[${axis}]`, ' * ')};
    let texel = ${fetch(`lower + vec3i(${upper})`)};`;
  const filtered = (): string => `
    let lower = vec3i(floor(position - 0.5));
    let fraction = position - 0.5 - vec3f(lower);
    ${blendCode(type, sampler, corners, fetch('lower'))}`;

  return `var<private> ${name}MetBorder: bool;
  fn ${name}Texel(image: ${textureTypeOf(image)}, index: vec3i, layer: i32) -> vec4<${type}> {
    ${size}
    let at = (${address}) * vec3(${repeat(3, (axis) => `${Number(axis < axes)}`, ', ')});
    if (any(vec3u(at) >= vec3u(size))) {
      ${name}MetBorder = true;
      return vec4(0, 0, 0, ${Number(image.order === 'r' || image.order === 'rg')});
    }
    return textureLoad(image, ${is3d ? 'at' : 'at.xy, layer'}, 0);
  }
  fn ${name}(image: ${textureTypeOf(image)}, point: vec3f) -> vec4<${type}> {
    ${size}
    let layer = ${isArray(image) ? `i32(clamp(round(point[${axes}]), 0, f32(textureNumLayers(image) - 1)))` : 0};
    let position = clamp((${fold}) * ${sampler.normalized ? 'vec3f(size)' : 1}, vec3(-0x1p30), vec3(0x1p30));
    ${sampler.filter === 'linear' ? filtered() : `return ${fetch('vec3i(floor(position))')};`}
  }`;
}

/** Reads at many points, whose coordinates follow each other: x, y and z as far as the image has them, then a layer. */
export async function readImage(
  image: GpuImage,
  sampler: SamplerDescription,
  coordinates: ArrayLike<number>,
): Promise<TexelValues> {
  const { device, texture } = image;
  const shader: ImageShader = new Shader();
  shader.declare(samplerWgsl('read', image, sampler));
  const perPoint = axesOf(image) + Number(isArray(image));
  const count = coordinates.length / perPoint;
  if (!Number.isInteger(count))
    invalidInput(`a ${image.kind} image takes ${perPoint} coordinates a point, not ${coordinates.length} in all`);
  const points = Float32Array.from(coordinates, (coordinate) =>
    Number.isFinite(coordinate)
      ? Math.max(-3e38, Math.min(3e38, coordinate))
      : invalidInput(`reading at ${coordinate} is undefined`),
  );
  const type = texelTypeOf(texture.format);
  if (count === 0) return new ARRAYS[type](0);

  // After the texels comes a word that tells whether any read met the border.
  const bytes = 16 * count + 4;
  const work = (): Promise<ArrayBuffer> => {
    const [given, results] = [uploadArray(device, points), createStorageBuffer(device, bytes)];
    const view = shader.bind(texture.createView({ dimension: viewDimensionOf(image) }), textureTypeOf(image));
    const input = shader.bind({ buffer: given }, 'array<f32>', '<storage>');
    const output = shader.bind({ buffer: results }, `array<vec4<${type}>>`, '<storage, read_write>');
    const point = repeat(3, (axis) => (axis < perPoint ? `${input}[thread * ${perPoint} + ${axis}]` : '0'), ', ');
    const body = `${output}[thread] = read(${view}, vec3(${point})); if (readMetBorder) { ${output}[${shader.int(count)}].x = 1; }`;
    dispatchNow(device, shader.forEach(count, body));
    const reading = readBuffer(device, results, bytes);
    given.destroy();
    results.destroy();
    return reading;
  };
  const values = new ARRAYS[type](await guarded(device, work, 'the image cannot be read'));
  if (sampler.addressing === 'none' && values[4 * count] !== 0) {
    invalidInput('a point is outside the image, which is undefined without an addressing mode');
  }
  return values.slice(0, 4 * count);
}
