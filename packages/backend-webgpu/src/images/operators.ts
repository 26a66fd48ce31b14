// MNN's image kernels on NC4HW4 textures, and remquo, all from rows of the element-wise table.
import type { BinaryOperation, BinaryOptions, ImageResultOptions } from '@tensel/ops';
import {
  binaryRow,
  broadcastShapes,
  castExpression,
  type ElementwiseName,
  type Expression,
  formatShape,
  invalidInput,
  operand,
  rowExpression,
  type Shape,
  sameShape,
  sharedDType,
  sizeOf,
} from '@tensel/ops/internal';
import { createStorageBuffer, readBuffer, uploadArray } from '../buffers.ts';
import { getDevice, guarded } from '../device.ts';
import { dispatchNow } from '../pipelines.ts';
import { declareExpression } from '../wgsl/expression.ts';
import { repeat, Shader } from '../wgsl/shader.ts';
import { createTexture, FORMATS, type GpuImage, type GpuPackedImage, type StoredType, storedTypeOf } from './image.ts';
import { type ImageShader, texelTypeOf } from './texture.ts';

const DTYPES = {
  float: 'float32',
  'half-float': 'float16',
  'signed-int32': 'int32',
  'unsigned-int32': 'uint32',
} as const;
const REFUSAL = 'the images cannot be used';

const sizeFor = ([batch, channels, height, width]: Shape): number[] => [
  Math.ceil(channels / 4) * width,
  batch * height,
];

/** The shape in the order NCHW. */
function planarShape({ shape, layout, texture }: GpuPackedImage): Shape {
  if (shape?.length !== 4 || (layout !== 'nchw' && layout !== 'nhwc')) {
    invalidInput('a packed image has a shape of four axes, and the layout nchw or nhwc');
  }
  const planar = [...'nchw'].map((axis) => shape[layout.indexOf(axis)]);
  if (!sameShape(sizeFor(planar), [texture.width, texture.height])) {
    invalidInput(
      `shape ${formatShape(shape)} packs into ${sizeFor(planar).join('x')} texels, not ${texture.width}x${texture.height}`,
    );
  }
  return planar;
}

function bindSource(shader: ImageShader, { texture }: GpuImage): string {
  return shader.bind(texture.createView(), `texture_2d<${texelTypeOf(texture.format)}>`);
}

/** A statement that stores at `at` the `result` of the texels `texel0` and on. Lanes from `lanes` on are 0. */
function storeCode(
  shader: ImageShader,
  sources: GpuImage[],
  result: Expression,
  target: GpuImage,
  lanes: string,
): string {
  const { format } = target.texture;
  const operands = sources.map(({ texture }) => texelTypeOf(texture.format));
  declareExpression(shader, 'evaluate', operands, castExpression(result, DTYPES[storedTypeOf(target)]));
  const output = shader.bind(target.texture.createView(), `texture_storage_2d<${format}, write>`);
  const lane = (index: number): string =>
    `evaluate(${repeat(sources.length, (source) => `texel${source}[${index}]`, ',')})`;
  return `textureStore(${output}, at, select(vec4(0), vec4(${repeat(4, lane, ',')}), vec4(0, 1, 2, 3) < vec4(${lanes})));`;
}

/** Integers stay exact among themselves. Beside a float they become float32. */
function combine(
  rowFor: (dtype: 'int32' | 'float32') => ElementwiseName,
  sources: [GpuPackedImage, GpuPackedImage],
  { type, relu }: BinaryOptions & ImageResultOptions,
): Promise<GpuPackedImage> {
  const [{ device, layout }] = sources;
  const types = sources.map(storedTypeOf);
  const dtype = types.every((each) => each === 'signed-int32') ? 'int32' : 'float32';
  const row = rowFor(dtype);
  const operands = sources.map(({ texture }, index) =>
    castExpression(operand(index, texelTypeOf(texture.format)), dtype),
  );
  const value = rowExpression(row, sharedDType(row, [dtype, dtype]), operands);
  const result = relu ? rowExpression('positivePart', value.type === 'f32' ? dtype : 'int32', [value]) : value;
  const floatType = types.every((each) => each === 'half-float') ? 'half-float' : 'float';
  const storedType: StoredType = type ?? (result.type === 'f32' ? floatType : 'signed-int32');
  if (!Object.hasOwn(FORMATS, storedType))
    invalidInput(`a packed image is float, half-float or signed-int32, not ${type}`);
  const shapes = sources.map(planarShape);
  const planar = broadcastShapes(shapes);
  const [, channels, height, width] = planar;

  const work = (): GpuPackedImage => {
    const texture = createTexture(device, storedType, sizeFor(planar));
    const target = {
      device,
      texture,
      kind: '2d',
      layout,
      shape: [...layout].map((axis) => planar['nchw'.indexOf(axis)]),
    } as const;
    const shader: ImageShader = new Shader();
    // Along an axis of size 1, `min` holds a source at its only element.
    const loads = shapes.map((shape, index) => {
      const [batch, ownChannels, ownHeight, ownWidth] = shape.map((size) => shader.int(size));
      const x = `min(block, ${ownChannels} - 1) * ${ownWidth} + min(x, ${ownWidth} - 1)`;
      const y = `min(item, ${batch} - 1) * ${ownHeight} + min(y, ${ownHeight} - 1)`;
      return `let texel${index} = textureLoad(${bindSource(shader, sources[index])}, vec2(${x}, ${y}), 0)${shape[1] === 1 ? '.xxxx' : ''};`;
    });
    const body = `
      ${shader.unravel('thread', { x: width, block: Math.ceil(channels / 4), y: height }, 'item')}
      let at = divide(thread, ${shader.int(texture.width)}).yx;
      ${loads.join('\n')}
      ${storeCode(shader, sources, result, target, `${shader.int(channels)} - 4 * block`)}`;
    dispatchNow(device, shader.forEach(texture.width * texture.height, body));
    return target;
  };
  return guarded(device, work, REFUSAL);
}

/** One of MNN's binary operations on two images of one shape, or on an image and an image of a single element. */
export async function binaryImage(
  operation: BinaryOperation,
  a: GpuPackedImage,
  b: GpuPackedImage,
  options: BinaryOptions & ImageResultOptions = {},
): Promise<GpuPackedImage> {
  const [first, second] = [a, b].map(planarShape);
  if (sizeOf(first) > 1 && sizeOf(second) > 1 && !sameShape(first, second)) {
    invalidInput(
      `binaryImage takes images of one shape, or a scalar, not ${formatShape(a.shape)} and ${formatShape(b.shape)}`,
    );
  }
  return combine((dtype) => binaryRow(operation, dtype), [a, b], options);
}

/** `x < 0 ? x · slope : x`. Along each axis, the slope's image has one element or as many as `x`. */
export async function preluImage(
  x: GpuPackedImage,
  slope: GpuPackedImage,
  { type }: ImageResultOptions = {},
): Promise<GpuPackedImage> {
  const shape = planarShape(x);
  if (planarShape(slope).some((size, axis) => size !== 1 && size !== shape[axis])) {
    invalidInput(`a slope of shape ${formatShape(slope.shape)} does not broadcast to ${formatShape(x.shape)}`);
  }
  return combine(() => 'prelu', [x, slope], { type });
}

/**
 * Copies every texel of a 2D image to the same place in `destination`, converting to its format, and returns that.
 * A larger destination keeps its other texels. Without one, the copy is a new image like the source.
 */
export function copyImage<Source extends GpuImage>(source: Source): Promise<Source>;
export function copyImage<Destination extends GpuImage>(
  source: GpuImage,
  destination: Destination,
): Promise<Destination>;
export async function copyImage(source: GpuImage, destination?: GpuImage): Promise<GpuImage> {
  const { device, kind } = source;
  const { width, height, format } = source.texture;
  const room = (destination ?? source).texture;
  if (kind !== '2d' || (destination && destination.kind !== kind)) invalidInput('copyImage takes 2d images');
  if (room.width < width || room.height < height) {
    invalidInput(`a ${width}x${height} image does not fit in a ${room.width}x${room.height} image`);
  }
  const work = (): GpuImage => {
    const target = destination ?? { ...source, texture: createTexture(device, storedTypeOf(source), [width, height]) };
    const shader: ImageShader = new Shader();
    const body = `
      let at = divide(thread, ${shader.int(width)}).yx;
      let texel0 = textureLoad(${bindSource(shader, source)}, at, 0);
      ${storeCode(shader, [source], operand(0, texelTypeOf(format)), target, '4')}`;
    dispatchNow(device, shader.forEach(width * height, body));
    return target;
  };
  return guarded(device, work, REFUSAL);
}

/** OpenCL's `remquo` of each pair, bit for bit: the IEEE remainder, and the low 7 bits of the quotient with its sign. */
export async function remquo(
  x: Float32Array,
  y: Float32Array,
  ownDevice?: GPUDevice,
): Promise<{ remainder: Float32Array; quotient: Int32Array }> {
  if (!(x instanceof Float32Array && y instanceof Float32Array && x.length === y.length)) {
    invalidInput('remquo takes two Float32Arrays of one length');
  }
  const { length } = x;
  const pairs = new Float32Array(2 * length);
  pairs.set(x);
  pairs.set(y, length);
  const device = ownDevice ?? (await getDevice());
  const work = (): Promise<ArrayBuffer> => {
    const shader: ImageShader = new Shader();
    const [given, results] = [uploadArray(device, pairs), createStorageBuffer(device, pairs.byteLength)];
    const input = shader.bind({ buffer: given }, 'array<f32>', '<storage>');
    const output = shader.bind({ buffer: results }, 'array<i32>', '<storage, read_write>');
    const second = `${shader.int(length)} + thread`;
    const statements = (['remainder', 'remquoQuotient'] as const).map((row, index) => {
      const expression = rowExpression(row, 'float32', [operand(0, 'f32'), operand(1, 'f32')]);
      declareExpression(shader, `result${index}`, ['f32', 'f32'], expression);
      return `${output}[${index === 0 ? 'thread' : second}] = bitcast<i32>(result${index}(${input}[thread], ${input}[${second}]));`;
    });
    dispatchNow(device, shader.forEach(length, statements.join('\n')));
    return readBuffer(device, results, pairs.byteLength).finally(() => {
      given.destroy();
      results.destroy();
    });
  };
  const bytes = length > 0 ? await guarded(device, work) : new ArrayBuffer(0);
  return { remainder: new Float32Array(bytes.slice(0, 4 * length)), quotient: new Int32Array(bytes.slice(4 * length)) };
}
