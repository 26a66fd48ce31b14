// The inputs of the visitor's model: typed values, the picture, or noise.
import { labelled, pictureOptionsFor } from '@tensel/graph/internal';
import { checkShape, isFloat, narrow, quote, rangeOf, type Scalar, sizeOf, wideTensor } from '@tensel/ops/internal';
import {
  type PictureToTensorOptions,
  pictureToTensor,
  type TensorChannels,
  type TensorEncoding,
} from '@tensel/sampler';
import type { Input, PortInfo, Tensor } from 'tensel';
import { assumedShape, noise } from '../../../cli/src/models/noise.ts';
import type { Picture } from '../picture.ts';
import { counted } from '../wording.ts';
import { pixelsOf } from './pixels.ts';
import type { BackendChoice } from './task.ts';

export interface ModelInput extends PortInfo {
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
function pictureOptions(port: PortInfo, shape: number[]): PictureToTensorOptions | undefined {
  if (shape[0] !== 1 || !['float32', 'float16', 'uint8', 'int8'].includes(port.dtype)) return undefined;
  const options = pictureOptionsFor({ ...port, shape }, {});
  return options.channels && options;
}

export function describeInput(port: PortInfo): ModelInput {
  const { dtype, shape } = port;
  // With no shape declared, floats are most often a picture, and integers a single setting.
  const assumed = assumedShape(shape ?? (isFloat(dtype) ? [null, null, null, null] : []));
  return { ...port, assumed, takesPicture: pictureOptions(port, assumed) !== undefined };
}

/** The integers that stand for these values. Where the file gives no scale, the values themselves. */
function quantize({ dtype, quantization }: PortInfo, values: Float32Array, shape: number[]): Tensor {
  const { scale = 1, zeroPoint = 0 } = quantization ?? {};
  const [lowest, highest] = rangeOf(dtype).map(Number);
  const integers = values.map((value) => Math.min(Math.max(Math.round(value / scale) + zeroPoint, lowest), highest));
  return narrow(wideTensor(dtype, shape, integers));
}

async function pictureInput(port: PortInfo, implied: PictureToTensorOptions, feed: PictureFeed): Promise<Input> {
  const { isBgr, mean, scale } = feed;
  const channels = isBgr ? (implied.channels?.replace('rgb', 'bgr') as TensorChannels) : implied.channels;
  const options = { ...implied, channels, mean, scale, background: 255 };
  const picture = await pixelsOf(feed.picture);
  if (isFloat(port.dtype)) return { ...options, picture };
  const { data, shape } = labelled(`input ${quote(port.name)}`, () => pictureToTensor(picture, options));
  return quantize(port, data, shape);
}

function typedInput({ name, dtype }: PortInfo, { shape, values }: InputSetting): Tensor {
  checkShape(shape, Float64Array.BYTES_PER_ELEMENT);
  const size = sizeOf(shape);
  if (values.length !== 1 && values.length !== size) {
    throw new Error(
      `“${name}” holds ${counted(size, 'value')}: give one for all or one for each, not ${values.length}`,
    );
  }
  return narrow(wideTensor(dtype, shape, values.length === 1 ? new Array(size).fill(values[0]) : values));
}

export async function inputsFor(ports: readonly PortInfo[], request: RunRequest): Promise<Record<string, Input>> {
  const { settings, feed } = request;
  const entries: [string, Input][] = [];
  let hasPicture = false;
  for (const [index, port] of ports.entries()) {
    const { shape, values } = settings[index];
    const options = feed && pictureOptions(port, shape);
    if (values.length > 0) entries.push([port.name, typedInput(port, settings[index])]);
    else if (options) entries.push([port.name, await pictureInput(port, options, feed)]);
    else entries.push([port.name, noise(port, shape, index + 1)]);
    hasPicture ||= options !== undefined;
  }
  if (feed && !hasPicture) throw new Error('a picture needs a shape such as 1, 3, 224, 224; other shapes run on noise');
  return Object.fromEntries(entries);
}
