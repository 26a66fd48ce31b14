import { checkImageBytes, checkResultLength, checkSize } from '../checks.ts';
import type { Corners } from '../geometry.ts';
import { type Image, planeOf } from '../image.ts';
import type { Picture, Pixels } from './options.ts';

/** A picture as levels from 0 to 255. The red of pixel (x, y) is `data[y·rowStep + x·pixelStep + red]`. */
export interface PixelSource {
  data: Uint8Array | Float32Array;
  width: number;
  height: number;
  rowStep: number;
  pixelStep: number;
  red: number;
  green: number;
  blue: number;
  /** Absent in an opaque picture. */
  alpha: number | undefined;
}

/** Fills `row` with red, green and blue for each pixel of row `y` of the content. */
export type RowReader = (y: number, row: Float64Array) => void;

/** `order` has a letter for each channel; without a `g`, the first channel is grey. */
function interleaved(
  data: PixelSource['data'],
  width: number,
  height: number,
  rowStep: number,
  order: string,
): PixelSource {
  const [red, green, blue] = ['r', 'g', 'b'].map((letter) => Math.max(0, order.indexOf(letter)));
  const alpha = order.includes('a') ? order.indexOf('a') : undefined;
  return { data, width, height, rowStep, pixelStep: order.length, red, green, blue, alpha };
}

/** One class of array for every source keeps the filters' loops monomorphic. */
function bytesOf(data: ArrayBufferView): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

function fromPixels({ data, width, height, channels }: Pixels): PixelSource {
  if (!ArrayBuffer.isView(data) || !/^Uint8/.test(data[Symbol.toStringTag])) {
    throw new TypeError("A picture's data must be a Uint8Array or Uint8ClampedArray; for other types use createImage");
  }
  checkSize("The picture's width and height", [width, height], 2);
  const count = channels ?? data.length / (width * height);
  if (![1, 2, 3, 4].includes(count) || data.length !== width * height * count) {
    throw new RangeError(`${data.length} bytes are not ${width}x${height} pixels of ${channels ?? '1 to 4'} channels`);
  }
  checkImageBytes(data.length);
  return interleaved(bytesOf(data), width, height, width * count, ['r', 'ra', 'rgb', 'rgba'][count - 1]);
}

/** Normalised and float texels run from 0 to 1; integer texels are levels already. Order `r` is grey. */
function fromImage(image: Image): PixelSource {
  const { reader, rowPitch } = planeOf(image);
  const { order, type, data } = image;
  const [width, height] = image.size;
  const isBytes = type === 'unorm-int8' || type === 'unsigned-int8';
  if (isBytes && order !== 'a' && order !== 'rg') return interleaved(bytesOf(data), width, height, rowPitch, order);

  checkResultLength(width * height * 4);
  const view = new DataView(data.buffer, data.byteOffset, data.byteLength);
  const levels = new Float32Array(width * height * 4);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) reader.read(view, y * rowPitch + x * reader.bytes, levels, (y * width + x) * 4);
  }
  if (reader.valueType === 'float32') for (let i = 0; i < levels.length; i++) levels[i] *= 255;
  const source = interleaved(levels, width, height, width * 4, 'rgba');
  if (order === 'r') return { ...source, green: 0, blue: 0, alpha: undefined };
  return order === 'rg' ? { ...source, alpha: undefined } : source;
}

export function pixelSourceOf(picture: Picture): PixelSource {
  if (typeof picture !== 'object' || picture === null) {
    throw new TypeError('A picture is an image, an ImageData, or { data, width, height }');
  }
  return 'kind' in picture ? fromImage(picture) : fromPixels(picture);
}

type Span = [start: number, end: number];

/** The pixels along an axis that a crop can read. */
export function reachOf(corners: Corners, axis: number, size: number): Span {
  const coordinates = corners.map((corner) => corner[axis]);
  const first = Math.max(0, Math.min(size - 1, Math.floor(Math.min(...coordinates)) - 1));
  return [first, Math.max(first + 1, Math.min(size, Math.ceil(Math.max(...coordinates)) + 1))];
}

function isOpaque(
  { data, rowStep, pixelStep }: PixelSource,
  alpha: number,
  [left, right]: Span,
  [top, bottom]: Span,
): boolean {
  for (let y = top; y < bottom; y++) {
    const end = y * rowStep + right * pixelStep;
    for (let at = y * rowStep + left * pixelStep + alpha; at < end; at += pixelStep) if (data[at] !== 255) return false;
  }
  return true;
}

/** Lays the part of the picture that a crop can read over a colour. Other pixels of the result do not exist. */
export function overBackground(source: PixelSource, corners: Corners, background: number[]): PixelSource {
  const { data, rowStep, pixelStep, red, green, blue, alpha } = source;
  if (alpha === undefined) return source;
  const [left, right] = reachOf(corners, 0, source.width);
  const [top, bottom] = reachOf(corners, 1, source.height);
  if (isOpaque(source, alpha, [left, right], [top, bottom])) return source;
  const length = (right - left) * (bottom - top) * 3;
  const isBytes = data instanceof Uint8Array;
  const flat = isBytes ? new Uint8Array(length) : new Float32Array(length);
  // A store to bytes truncates, so half a level is added to round.
  const bias = isBytes ? 0.5 : 0;
  const [backRed, backGreen, backBlue] = background.map((level) => Math.max(0, Math.min(255, level)));

  let to = 0;
  for (let y = top; y < bottom; y++) {
    const end = y * rowStep + right * pixelStep;
    for (let from = y * rowStep + left * pixelStep; from < end; from += pixelStep) {
      const opacity = data[from + alpha] * (1 / 255);
      flat[to++] = backRed + opacity * (data[from + red] - backRed) + bias;
      flat[to++] = backGreen + opacity * (data[from + green] - backGreen) + bias;
      flat[to++] = backBlue + opacity * (data[from + blue] - backBlue) + bias;
    }
  }
  const flatRowStep = (right - left) * 3;
  const origin = 0 - top * flatRowStep - left * 3;
  const offsets = { red: origin, green: origin + 1, blue: origin + 2, alpha: undefined };
  return { ...source, data: flat, rowStep: flatRowStep, pixelStep: 3, ...offsets };
}
