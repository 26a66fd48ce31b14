// Pictures as a model's inputs. Each has been read when its function returns, so a frame may be closed right after.

import { dtypeFormats, type GpuPicture, type TakenPicture } from '@tensel/ir/internal';
import { type DType, invalidInput, messageOf, sizeOf, TenselError } from '@tensel/ops/internal';
import type { PictureToTensorOptions, Pixels, Size } from '@tensel/sampler';
import { type PicturePlan, pixelSourceOf, planPicture, reachOf, sizeOfFrame } from '@tensel/sampler/internal';
import { maxStorageBytes } from '../buffers.ts';
import { TEXTURE } from '../device.ts';
import { filledBuffer } from '../device-buffer.ts';
import { bytesSource, textureSource } from './levels.ts';
import { checkTextureSize } from './texture.ts';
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

function tensorFrom(device: GPUDevice, plan: PicturePlan, dtype: DType, open: () => LevelSource): TakenPicture {
  const format = dtypeFormats[dtype];
  const fill = (target: GPUBuffer): void => writeTensor(device, open(), plan, target, format);
  const { shape } = plan;
  return { shape, buffer: filledBuffer(device, format, sizeOf(shape), fill, REFUSAL) };
}

/** Firefox takes no video, and says so with a TypeError. It does take a canvas that the video has been drawn on. */
function copyToTexture(
  { queue }: GPUDevice,
  source: Exclude<GpuPicture, GPUTexture>,
  texture: GPUTexture,
  size: Size,
): void {
  try {
    queue.copyExternalImageToTexture({ source }, { texture }, size);
  } catch (error) {
    if (!(error instanceof TypeError && ('videoWidth' in source || 'displayWidth' in source))) throw error;
    const canvas = new OffscreenCanvas(...size);
    (canvas.getContext('2d') as OffscreenCanvasRenderingContext2D).drawImage(source, 0, 0, ...size);
    queue.copyExternalImageToTexture({ source: canvas }, { texture }, size);
  }
}

export function takePicture(
  device: GPUDevice,
  picture: GpuPicture,
  options: PictureToTensorOptions,
  dtype: DType,
): TakenPicture {
  const size = sizeOfFrame(picture);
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
      copyToTexture(device, picture, texture, size);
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
