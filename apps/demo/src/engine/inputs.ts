// The inputs of the visitor's model: typed values, the picture, or noise.
import { pictureOptionsFor } from '@tensel/graph/internal';
import { checkShape, isFloat, narrow, type Scalar, sizeOf, wideTensor } from '@tensel/ops/internal';
import type { PictureToTensorOptions, TensorEncoding } from '@tensel/sampler';
import type { Input, Tensor, TensorInfo } from 'tensel';
import { assumedShape, noise } from '../../../cli/src/models/noise.ts';
import type { Picture } from '../picture.ts';
import { counted } from '../wording.ts';
import { pixelsOf } from './pixels.ts';
import type { BackendChoice } from './task.ts';

export interface ModelInput extends TensorInfo {
  /** Its shape with the open sizes filled in. */
  assumed: number[];
  takesPicture: boolean;
}

export interface InputSetting {
  shape: number[];
  /** One for every element, or one for them all. With none, it gets the picture or noise. */
  values: Scalar[];
}

export interface PictureFeed extends Pick<TensorEncoding, 'mean' | 'scale'> {
  picture: Picture;
  isBgr: boolean;
}

export interface RunRequest {
  backend: BackendChoice;
  /** One for each input. */
  settings: InputSetting[];
  feed?: PictureFeed;
}

/** The size, layout and channels that a shape implies, if it is that of one picture. */
function pictureOptions(port: TensorInfo, shape: number[]): PictureToTensorOptions | undefined {
  if (shape[0] !== 1 || !['float32', 'float16', 'uint8'].includes(port.dtype)) return undefined;
  const options = pictureOptionsFor({ ...port, shape }, {});
  return options.channels && options;
}

export function describeInput({ name, dtype, shape }: TensorInfo): ModelInput {
  const port = { name, dtype, shape };
  // With no shape declared, floats are most often a picture, and integers a single setting.
  const assumed = assumedShape(shape ?? (isFloat(dtype) ? [null, null, null, null] : []));
  return { ...port, assumed, takesPicture: pictureOptions(port, assumed) !== undefined };
}

async function pictureInput(options: PictureToTensorOptions, feed: PictureFeed): Promise<Input> {
  const { picture, isBgr, mean, scale } = feed;
  const channels = isBgr ? options.channels?.replace('rgb', 'bgr') : options.channels;
  return {
    ...options,
    picture: await pixelsOf(picture),
    channels: channels as TensorEncoding['channels'],
    mean,
    scale,
    background: 255,
  };
}

function typedInput({ name, dtype }: TensorInfo, { shape, values }: InputSetting): Tensor {
  checkShape(shape, Float64Array.BYTES_PER_ELEMENT);
  const size = sizeOf(shape);
  if (values.length !== 1 && values.length !== size) {
    throw new Error(
      `“${name}” holds ${counted(size, 'value')}: give one for all or one for each, not ${values.length}`,
    );
  }
  return narrow(wideTensor(dtype, shape, values.length === 1 ? new Array(size).fill(values[0]) : values));
}

export async function inputsFor(ports: readonly TensorInfo[], request: RunRequest): Promise<Record<string, Input>> {
  const { settings, feed } = request;
  const entries: [string, Input][] = [];
  let hasPicture = false;
  for (const [index, port] of ports.entries()) {
    const { shape, values } = settings[index];
    const options = feed && pictureOptions(port, shape);
    if (values.length > 0) entries.push([port.name, typedInput(port, settings[index])]);
    else if (options) entries.push([port.name, await pictureInput(options, feed)]);
    else entries.push([port.name, noise(port, shape, index + 1)]);
    hasPicture ||= options !== undefined;
  }
  if (feed && !hasPicture) throw new Error('a picture needs a shape such as 1, 3, 224, 224; other shapes run on noise');
  return Object.fromEntries(entries);
}
