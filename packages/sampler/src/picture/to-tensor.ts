import type { Perspective, Rectangle } from '../geometry.ts';
import { type Picture, type PictureToTensorOptions, tensorSteps } from './options.ts';
import { type PicturePlan, planPicture } from './plan.ts';
import { separableReader } from './separable.ts';
import { overBackground, type PixelSource, pixelSourceOf, type RowReader } from './source.ts';
import { warpReader } from './warp.ts';

export interface PictureTensor {
  dtype: 'float32';
  /** `[1, C, H, W]` or `[1, H, W, C]`. */
  shape: number[];
  data: Float32Array;
  /** The pixels of the tensor that show the picture. The rest is padding. */
  content: Rectangle;
  /** From pixel coordinates in the tensor to those in the picture. Apply it with `mapPoint`. */
  toPicture: Perspective;
}

/** Which of a row's red, green and blue goes to each channel of the tensor. Grey is left in the place of red. */
const COMPONENTS = { rgb: [0, 1, 2], rgba: [0, 1, 2], bgr: [2, 1, 0], bgra: [2, 1, 0], gray: [0] };
const ALPHA_CHANNEL = 3;

function turnGray(row: Float32Array): void {
  for (let i = 0; i < row.length; i += 3) row[i] = 0.299 * row[i] + 0.587 * row[i + 1] + 0.114 * row[i + 2];
}

function readerFor(source: PixelSource, { sampling, outside }: PicturePlan, pad: number[]): RowReader {
  const border = outside === 'pad' ? pad : undefined;
  return sampling.kind === 'warp' ? warpReader(source, sampling, border) : separableReader(source, sampling, border);
}

function alphaReaderFor(source: PixelSource, plan: PicturePlan): RowReader {
  const { alpha } = source;
  const opaque = { data: Uint8Array.of(255), rowStep: 0, pixelStep: 0, red: 0, green: 0, blue: 0 };
  const view = alpha === undefined ? opaque : { red: alpha, green: alpha, blue: alpha };
  return readerFor({ ...source, ...view }, plan, [0, 0, 0]);
}

/** Normalises one component of a row of pixels into a channel of the tensor, from pixel (x, y) on. */
type RowWriter = (row: Float32Array, component: number, channel: number, x: number, y: number) => void;

function writerFor(plan: PicturePlan, data: Float32Array): RowWriter {
  const steps = tensorSteps(plan, plan.size);
  return (row, component, channel, x, y) => {
    const mean = plan.mean[channel];
    const scale = plan.scale[channel];
    const step = steps.pixel;
    let to = channel * steps.channel + (y * plan.size[0] + x) * step;
    for (let from = component; from < row.length; from += 3, to += step) data[to] = (row[from] - mean) * scale;
  };
}

function writePadding({ size, content, channels, pad, mean }: PicturePlan, write: RowWriter): void {
  const [width, height] = size;
  if (content.width === width && content.height === height) return;
  const colors = new Float32Array(3 * width).map((_, i) => pad[i % 3]);
  if (channels === 'gray') turnGray(colors);
  const right = content.x + content.width;
  for (let channel = 0; channel < mean.length; channel++) {
    const row = channel === ALPHA_CHANNEL ? new Float32Array(colors.length) : colors;
    const component = COMPONENTS[channels][channel] ?? 0;
    const before = row.subarray(0, 3 * content.x);
    const after = row.subarray(3 * right);
    for (let y = 0; y < height; y++) {
      const hasContent = y >= content.y && y < content.y + content.height;
      write(hasContent ? before : row, component, channel, 0, y);
      if (hasContent) write(after, component, channel, right, y);
    }
  }
}

/**
 * Crops, resizes, pads and normalises a picture in one pass, with no rounding on the way.
 * `into` receives the values if given: one item of a batch, say.
 */
export function pictureToTensor(
  picture: Picture,
  options: PictureToTensorOptions = {},
  into?: Float32Array,
): PictureTensor {
  const source = pixelSourceOf(picture);
  const plan = planPicture([source.width, source.height], options);
  const { shape, content, channels, background } = plan;
  const length = shape.reduce((product, side) => product * side);
  if (into !== undefined && !(into instanceof Float32Array && into.length === length)) {
    throw new RangeError(`A tensor of shape [${shape}] needs a Float32Array of ${length} elements`);
  }
  const data = into ?? new Float32Array(length);
  const write = writerFor(plan, data);
  writePadding(plan, write);

  const readColors = readerFor(background ? overBackground(source, plan.corners, background) : source, plan, plan.pad);
  const readAlpha = plan.mean.length > ALPHA_CHANNEL ? alphaReaderFor(source, plan) : undefined;
  const components = COMPONENTS[channels];
  const row = new Float32Array(3 * content.width);
  for (let y = 0; y < content.height; y++) {
    readColors(y, row);
    if (channels === 'gray') turnGray(row);
    for (let channel = 0; channel < components.length; channel++) {
      write(row, components[channel], channel, content.x, content.y + y);
    }
    if (readAlpha) {
      readAlpha(y, row);
      write(row, 0, ALPHA_CHANNEL, content.x, content.y + y);
    }
  }
  return { dtype: 'float32', shape, data, content, toPicture: plan.toPicture };
}
