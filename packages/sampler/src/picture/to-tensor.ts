import { type Perspective, perspectiveFromCorners, type Rectangle, shiftOrigin } from '../geometry.ts';
import type { Picture, PictureToTensorOptions } from './options.ts';
import { type PicturePlan, planPicture } from './plan.ts';
import { separableReader } from './separable.ts';
import { overBackground, type PixelSource, pixelSourceOf, type RowReader } from './source.ts';
import { warpReader } from './warp.ts';
import { hasAlpha, writeAlpha, writeColors, writePadding } from './writer.ts';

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

function readerFor(source: PixelSource, { sampling, outside, content }: PicturePlan, pad: number[]): RowReader {
  const border = outside === 'pad' ? pad : undefined;
  if (sampling.kind === 'warp') return warpReader(source, sampling, content.width, border);
  return separableReader(source, sampling, border);
}

function alphaReaderFor(source: PixelSource, plan: PicturePlan): RowReader {
  const { alpha } = source;
  const opaque = { data: Uint8Array.of(255), rowStep: 0, pixelStep: 0, red: 0, green: 0, blue: 0 };
  const view = alpha === undefined ? opaque : { red: alpha, green: alpha, blue: alpha };
  return readerFor({ ...source, ...view }, plan, [0, 0, 0]);
}

/** Fills a tensor of the plan's shape. */
export function writePicture(source: PixelSource, plan: PicturePlan, data: Float32Array): void {
  const { content, background } = plan;
  writePadding(plan, data);

  const readColors = readerFor(background ? overBackground(source, plan.corners, background) : source, plan, plan.pad);
  const readAlpha = hasAlpha(plan) ? alphaReaderFor(source, plan) : undefined;
  const row = new Float64Array(3 * content.width);
  for (let y = 0; y < content.height; y++) {
    readColors(y, row);
    writeColors(plan, data, row, content.x, content.y + y);
    if (readAlpha) {
      readAlpha(y, row);
      writeAlpha(plan, data, row, content.x, content.y + y);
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
  const { shape, content, corners } = plan;
  const length = shape.reduce((product, side) => product * side);
  if (into !== undefined && !(into instanceof Float32Array && into.length === length)) {
    throw new RangeError(`A tensor of shape [${shape}] needs a Float32Array of ${length} elements`);
  }
  const map = perspectiveFromCorners([content.width, content.height], corners);
  const data = into ?? new Float32Array(length);
  writePicture(source, plan, data);
  return { dtype: 'float32', shape, data, content, toPicture: shiftOrigin(map, content.x, content.y) };
}
