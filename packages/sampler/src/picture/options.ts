import { checkChoice, checkNumbers } from '../checks.ts';
import type { Corners, Rectangle, Size } from '../geometry.ts';
import type { Image } from '../image.ts';

/** Rows of 8-bit pixels without padding: an `ImageData`, or a decoder's raw output. */
export interface Pixels {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
  /** Grey, grey and alpha, RGB or RGBA. Default: what the length of `data` implies. */
  channels?: 1 | 2 | 3 | 4;
}

/** Pixels, or a 2D image. */
export type Picture = Pixels | Image;

/** Red, green and blue, from 0 to 255. */
export type Color = readonly [r: number, g: number, b: number];

/** A rectangle, turned clockwise about its centre by `angle` radians, or any convex shape with four corners. */
export type Crop = (Rectangle & { angle?: number }) | { corners: Corners };

export type TensorChannels = 'rgb' | 'bgr' | 'rgba' | 'bgra' | 'gray';

/** How a tensor holds a picture: `value = (level − mean) · scale`, with levels from 0 to 255. */
export interface TensorEncoding {
  /** Default `rgb`. Grey is 0.299 R + 0.587 G + 0.114 B. */
  channels?: TensorChannels;
  /** One number, or one per channel in the tensor's order. Default 0. */
  mean?: number | readonly number[];
  /** One number, or one per channel in the tensor's order. Default 1. */
  scale?: number | readonly number[];
  /** Default `nchw`. */
  layout?: 'nchw' | 'nhwc';
}

/** Plain data: it survives JSON and `postMessage`. */
export interface PictureToTensorOptions extends TensorEncoding {
  /** Width and height of the tensor. Default: the size of the crop. */
  size?: Size;
  /** The part of the picture to take. It may reach outside. Default: all of it. */
  crop?: Crop;
  /**
   * `stretch` (the default) fills the tensor, `letterbox` keeps the crop's proportions, and a rectangle of whole
   * pixels names the part of the tensor to fill. The rest is padding.
   */
  fit?: 'stretch' | 'letterbox' | Rectangle;
  /** Where a letterbox puts the picture. Default `center`. */
  align?: 'center' | 'top-left';
  /** `linear` (the default) is OpenCV's bilinear. `antialias` is Pillow's, which averages when it shrinks. */
  filter?: 'nearest' | 'linear' | 'antialias';
  /** The colour of padding, before mean and scale: a level or a colour. Default 0. Its alpha is 0. */
  pad?: number | Color;
  /** What a crop finds outside the picture: the nearest `edge` pixel (the default), or the `pad` colour. */
  outside?: 'edge' | 'pad';
  /** The colour that shows through transparent pixels. Default: none, so alpha has no effect on the colours. */
  background?: number | Color;
}

/** A `TensorEncoding` with nothing left out, and with one mean and one scale per channel. */
export interface ResolvedEncoding {
  channels: TensorChannels;
  layout: 'nchw' | 'nhwc';
  mean: number[];
  scale: number[];
}

export function perChannel(name: string, value: number | readonly number[], count: number): number[] {
  const values = typeof value === 'number' ? new Array<number>(count).fill(value) : value;
  checkNumbers(name, values, count);
  return Array.from(values);
}

export function resolveEncoding({
  channels = 'rgb',
  layout = 'nchw',
  mean = 0,
  scale = 1,
}: TensorEncoding): ResolvedEncoding {
  checkChoice('channels', channels, ['rgb', 'bgr', 'rgba', 'bgra', 'gray']);
  checkChoice('layout', layout, ['nchw', 'nhwc']);
  const count = channels === 'gray' ? 1 : channels.length;
  return { channels, layout, mean: perChannel('mean', mean, count), scale: perChannel('scale', scale, count) };
}

/** Elements from one pixel of a tensor to the next, and from one channel to the next. */
export function tensorSteps(
  { layout, mean }: ResolvedEncoding,
  [width, height]: Size,
): { pixel: number; channel: number } {
  return layout === 'nchw' ? { pixel: 1, channel: width * height } : { pixel: mean.length, channel: 1 };
}
