// Pictures as a model's inputs. Each has been read when its function returns, so a frame may be closed right after.
import type { GpuPicture, TakenPicture } from '@tensel/graph/internal';
import { type DType, invalidInput, messageOf, sizeOf, TenselError } from '@tensel/ops/internal';
import type { PictureToTensorOptions, Pixels, Size } from '@tensel/sampler';
import { type PicturePlan, type PixelSource, pixelSourceOf, planPicture, reachOf } from '@tensel/sampler/internal';
import { maxStorageBytes, roundUp } from '../buffers.ts';
import { TEXTURE } from '../device.ts';
import { filledTensor } from '../tensors.ts';
import { checkTextureSize, texelTypeOf } from './texture.ts';
import { type LevelSource, writeTensor } from './to-tensor.ts';

const REFUSAL = 'the picture cannot be read';
/** More than this would keep one thread busy for long enough to trip the system's watchdog. */
const MAX_READS_PER_PIXEL = 32768;
/** The sampler converts fewer pixels in the time of a submit, and one pixel in the time that so many bytes upload. */
const LEAST_PIXELS = 16384;
const MOST_BYTES_PER_PIXEL = 64;

function readsPerPixel({ sampling }: PicturePlan): number {
  return sampling.kind === 'warp' ? sizeOf(sampling.samples) : sampling.columns.taps * sampling.rows.taps;
}

function sizeOfPicture(picture: GpuPicture): Size {
  if ('videoWidth' in picture) return [picture.videoWidth, picture.videoHeight];
  return 'displayWidth' in picture ? [picture.displayWidth, picture.displayHeight] : [picture.width, picture.height];
}

/** Loading an sRGB texel decodes it, and a model wants the levels that are stored. */
const ENCODE_SRGB = `texel = vec4(
  select(1.055 * pow(texel.rgb, vec3(1 / 2.4)) - 0.055, 12.92 * texel.rgb, texel.rgb < vec3(0.0031308)), texel.a);`;

function textureSource(texture: GPUTexture): LevelSource {
  const { format } = texture;
  const type = texelTypeOf(format);
  const isBytes = /8(unorm|uint)/.test(format);
  const scaled = `texel.${/^r\d/.test(format) ? 'rrra' : 'rgba'} * ${type === 'f32' ? 255 : 1}`;
  return {
    size: [texture.width, texture.height],
    isBytes,
    code: (shader) => `
      var texel = vec4f(textureLoad(${shader.bind(texture.createView({ dimension: '2d' }), `texture_2d<${type}>`)}, pixel, 0));
      ${format.endsWith('srgb') ? ENCODE_SRGB : ''}
      var levels = ${isBytes ? `round(${scaled})` : scaled};
      ${/^(rgba|bgra|rgb10a)/.test(format) ? '' : 'levels.a = 255;'}`,
  };
}

/** Only the rows from `top` to `bottom` are uploaded. */
function bytesSource(source: PixelSource, [top, bottom]: readonly number[]): LevelSource {
  const { data, width, height, rowStep, pixelStep, red, green, blue, alpha } = source;
  const start = top * rowStep;
  return {
    size: [width, height],
    isBytes: true,
    code(shader, upload) {
      const rows = upload(data.subarray(start, start + roundUp(bottom * rowStep - start, 4)));
      const words = shader.bind({ buffer: rows }, 'array<u32>', '<storage>');
      shader.declare(`fn byteAt(at: i32) -> f32 { return f32(extractBits(${words}[at >> 2], u32(at & 3) * 8, 8)); }`);
      const levels = [red, green, blue, alpha].map((offset) =>
        offset === undefined ? 255 : `byteAt(start + ${shader.int(offset)})`,
      );
      return `${shader.ints({ top, bottom, rowStep, pixelStep })}
        let start = (clamp(pixel.y, top, bottom - 1) - top) * rowStep + pixel.x * pixelStep;
        let levels = vec4f(${levels});`;
    },
  };
}

function tensorFrom(device: GPUDevice, plan: PicturePlan, dtype: DType, open: () => LevelSource): TakenPicture {
  const isBytes = dtype === 'uint8';
  const fill = (target: GPUBuffer): void => writeTensor(device, open(), plan, target, isBytes);
  const { shape } = plan;
  return { shape, resident: filledTensor(device, isBytes ? 'int32' : 'float32', sizeOf(shape), fill, REFUSAL) };
}

export function takePicture(
  device: GPUDevice,
  picture: GpuPicture,
  options: PictureToTensorOptions,
  dtype: DType,
): TakenPicture {
  const size = sizeOfPicture(picture);
  if (sizeOf(size) === 0) invalidInput('the picture has no pixels: it is closed, or not loaded yet');
  checkTextureSize(device, size, 'maxTextureDimension2D');
  const plan = planPicture(size, options);
  if (readsPerPixel(plan) > MAX_READS_PER_PIXEL) {
    throw new TenselError(
      'limit',
      `antialiasing on the GPU makes at most ${MAX_READS_PER_PIXEL} reads for a pixel, not ${readsPerPixel(plan)}`,
    );
  }
  if ('createView' in picture) return tensorFrom(device, plan, dtype, () => textureSource(picture));

  let texture: GPUTexture | undefined;
  const taken = tensorFrom(device, plan, dtype, () => {
    texture = device.createTexture({
      size,
      format: 'rgba8unorm',
      usage: TEXTURE.copyTarget | TEXTURE.sampled | TEXTURE.attachment,
    });
    try {
      device.queue.copyExternalImageToTexture({ source: picture }, { texture }, size);
    } catch (error) {
      invalidInput(`${REFUSAL}: ${messageOf(error)}`);
    }
    return textureSource(texture);
  });
  texture?.destroy();
  return taken;
}

/** Converts pixels on the GPU if that is faster than the sampler, and gives the same. */
export function takePixels(
  device: GPUDevice,
  pixels: Pixels,
  options: PictureToTensorOptions,
  dtype: DType,
): TakenPicture | undefined {
  const source = pixelSourceOf(pixels);
  const plan = planPicture([source.width, source.height], options);
  const { content, corners, sampling } = plan;
  const rows = reachOf(corners, 1, source.height);
  const count = content.width * content.height;
  const mostBytes = Math.min(MOST_BYTES_PER_PIXEL * count * readsPerPixel(plan), maxStorageBytes(device) / 2);
  const isWorthIt = count >= LEAST_PIXELS && (rows[1] - rows[0]) * source.rowStep <= mostBytes;
  // In float32, a position on the edge between two pixels could find the other.
  const isSame = sampling.kind !== 'warp' || sampling.filter !== 'nearest';
  if (!isWorthIt || !isSame || readsPerPixel(plan) > MAX_READS_PER_PIXEL) return undefined;
  return tensorFrom(device, plan, dtype, () => bytesSource(source, rows));
}
