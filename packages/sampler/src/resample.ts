import type { TexelValues } from '@tensel/formats';
import { checkNumbers, checkResultLength, checkSize } from './checks.ts';
import type { Size } from './geometry.ts';
import { coordinateCount, createImage, type Image, storageOf } from './image.ts';
import { checkedSampler, sample } from './reader.ts';
import type { Sampler } from './sampler.ts';

/**
 * The size of the result, and one way to find each of its texels in the source. A matrix takes the centre of a
 * result texel, (x + 0.5, y + 0.5), to coordinates as the sampler reads them: normalised if the sampler is.
 */
export interface ResampleOptions {
  size: Size;
  /** `[a, b, c, d, e, f]` maps (x, y) to (ax + by + c, dx + ey + f). */
  affine?: ArrayLike<number>;
  /** Nine numbers: see `Perspective`. */
  perspective?: ArrayLike<number>;
  /** With a matrix, the third coordinate: the layer of a 2D array or the depth in a 3D image. Default 0. */
  z?: number;
  /** For each result texel, row by row, the coordinates that `readImage` would take. */
  grid?: ArrayLike<number>;
}

/** Fills `point` with the source coordinates of a result texel. */
type Locator = (x: number, y: number, point: Float64Array) => void;

function gridLocator(grid: ArrayLike<number>, [width, height]: Size, count: number): Locator {
  if (grid.length !== width * height * count) {
    throw new RangeError(`The grid needs ${width}x${height}x${count} coordinates, but has ${grid.length}`);
  }
  return (x, y, point) => {
    for (let i = 0; i < count; i++) point[i] = grid[(y * width + x) * count + i];
  };
}

function matrixLocator(matrix: ArrayLike<number>, z: number): Locator {
  const [a, b, c, d, e, f, g = 0, h = 0, i = 1] = Array.from(matrix);
  return (column, row, point) => {
    const x = column + 0.5;
    const y = row + 0.5;
    const w = g * x + h * y + i;
    point[0] = (a * x + b * y + c) / w;
    point[1] = (d * x + e * y + f) / w;
    if (point.length > 2) point[2] = z;
  };
}

function locatorFor(image: Image, { size, affine, perspective, grid, z = 0 }: ResampleOptions): Locator {
  const maps = [affine, perspective, grid].filter((map) => map !== undefined);
  if (maps.length !== 1) throw new TypeError('resample takes exactly one of affine, perspective and grid');
  if (grid) return gridLocator(grid, size, coordinateCount(image));
  if (image.size.length < 2)
    throw new TypeError(`A matrix gives two coordinates: use a grid for a ${image.kind} image`);
  checkNumbers(affine ? 'affine' : 'perspective', maps[0], affine ? 6 : 9);
  return matrixLocator(maps[0], z);
}

const RESULTS = {
  float32: { type: 'float', Values: Float32Array },
  int32: { type: 'signed-int32', Values: Int32Array },
  uint32: { type: 'unsigned-int32', Values: Uint32Array },
} as const;

/** Many `readImage` calls at once. The result is a 2D RGBA image of 32-bit floats or integers, without padding. */
export function resample(image: Image, sampler: Sampler, options: ResampleOptions): Image<TexelValues> {
  const storage = storageOf(image);
  const checked = checkedSampler(storage, sampler);
  checkSize('size', options.size, 2);
  const [width, height] = options.size;
  checkResultLength(width * height * 4);
  const locate = locatorFor(storage.image, options);

  const { type, Values } = RESULTS[storage.codec.valueType];
  const data = new Values(width * height * 4);
  const point = new Float64Array(coordinateCount(storage.image));
  const texel = new Float64Array(4);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      locate(x, y, point);
      sample(storage, checked, point, texel);
      for (let component = 0; component < 4; component++) data[(y * width + x) * 4 + component] = texel[component];
    }
  }
  return createImage({ kind: '2d', order: 'rgba', type, size: options.size, data });
}
