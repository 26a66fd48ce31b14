import type { Rgba } from '@tensel/formats';
import { coordinateCount, type Image, storageOf } from './image.ts';
import { addOffsets, axisOffset, checkedSampler, fetchTexel, layerOffset, sample } from './reader.ts';
import type { Sampler } from './sampler.ts';

const texel = /* @__PURE__ */ new Float64Array(4);

/** Three coordinates may come as four, as in OpenCL, where the last is ignored. */
function pointOf(image: Image, coordinates: ArrayLike<number>): Float64Array {
  const count = coordinateCount(image);
  if (coordinates?.length !== count && !(count === 3 && coordinates?.length === 4)) {
    throw new RangeError(
      `A ${image.kind} image takes a list of ${count} coordinates, not ${JSON.stringify(coordinates)}`,
    );
  }
  const point = new Float64Array(count);
  for (let i = 0; i < count; i++) {
    if (typeof coordinates[i] !== 'number') throw new TypeError(`Coordinate ${i} is not a number: ${coordinates[i]}`);
    point[i] = coordinates[i];
  }
  return point;
}

function wholePointOf(image: Image, coordinates: ArrayLike<number>): Float64Array {
  const point = pointOf(image, coordinates);
  if (!point.every(Number.isInteger)) throw new RangeError(`Texel coordinates must be whole numbers, not [${point}]`);
  return point;
}

/** Reads at float coordinates: x, y and z as far as the image has them, then an array's layer. */
export function readImage(image: Image, sampler: Sampler, coordinates: ArrayLike<number>): Rgba {
  const storage = storageOf(image);
  sample(storage, checkedSampler(storage, sampler), pointOf(storage.image, coordinates), texel);
  return [texel[0], texel[1], texel[2], texel[3]];
}

/** Reads at integer coordinates. Without a sampler they must lie inside the image; a layer is always clamped. */
export function readTexel(image: Image, coordinates: ArrayLike<number>, sampler?: Sampler): Rgba {
  const storage = storageOf(image);
  if (sampler?.normalized || sampler?.filter === 'linear') {
    throw new TypeError(
      'Integer coordinates are undefined with a normalized, repeating or linear sampler: use readImage',
    );
  }
  const addressing = sampler ? checkedSampler(storage, sampler).addressing : 'none';
  const point = wholePointOf(storage.image, coordinates);
  const axes = storage.sizes.length;
  let offset = layerOffset(storage, point);
  for (let axis = 0; axis < axes; axis++)
    offset = addOffsets(offset, axisOffset(storage, axis, point[axis], addressing));
  fetchTexel(storage, offset, texel);
  return [texel[0], texel[1], texel[2], texel[3]];
}

/** Converts r, g, b and a to the image's format and stores them at integer coordinates inside the image. */
export function writeTexel(image: Image, coordinates: ArrayLike<number>, rgba: ArrayLike<number>): void {
  const storage = storageOf(image);
  const { size, layers, slicePitch } = storage.image;
  if (rgba?.length !== 4 || Array.from(rgba).some((value) => typeof value !== 'number')) {
    throw new RangeError(`A texel is written as four numbers, [r, g, b, a], not [${String(rgba)}]`);
  }
  const point = wholePointOf(storage.image, coordinates);
  let offset = 0;
  for (const [axis, index] of point.entries()) {
    const isLayer = axis === size.length;
    if (index < 0 || index >= (isLayer ? layers : size[axis])) {
      throw new RangeError(`Writing at [${point}] is undefined: it is outside the image`);
    }
    offset += index * (isLayer ? slicePitch : storage.strides[axis]);
  }
  storage.codec.write(storage.view, offset, rgba);
}
