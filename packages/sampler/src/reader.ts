/**
 * OpenCL's "Image Addressing and Filtering", evaluated in float32 from left to right with no fused operations.
 * Single reads and `resample` both run this code, so they cannot disagree.
 */
import { roundToInteger } from '@tensel/formats';
import { addressIndex, BORDER } from './addressing.ts';
import type { Storage } from './image.ts';
import { createSampler, type Sampler } from './sampler.ts';

const LARGEST_FLOAT32 = 3.4028234663852886e38;
/** Positions saturate here, far outside any image. */
const FARTHEST_POSITION = 0x80000000;

// Floats pass between the functions here through scratch memory: as arguments, the engine would allocate them.
/** Per axis, the position in texels. */
const positions = /* @__PURE__ */ new Float64Array(3);
/** Per axis, the byte offsets of the lower and the upper tap, or `BORDER`. */
const tapOffsets = /* @__PURE__ */ new Int32Array(6);
/** Per axis, the weights of those two taps. */
const tapWeights = /* @__PURE__ */ new Float32Array(6);
/** The values of up to eight corners. */
const corners = /* @__PURE__ */ new Float64Array(32);

function clampMagnitude(value: number, limit: number): number {
  return Math.max(-limit, Math.min(limit, value));
}

/** Checks a sampler, and that OpenCL defines reading this image through it. */
export function checkedSampler({ image, codec }: Storage, given: Sampler): Sampler {
  const sampler = createSampler(given);
  if (image.kind === '1d-buffer') {
    throw new TypeError('Reading a 1d-buffer image through a sampler is undefined: use readTexel without one');
  }
  if (sampler.filter === 'linear' && codec.valueType !== 'float32' && sampler.integerFilter === undefined) {
    throw new TypeError(
      `The linear filter is undefined on ${image.type} images: set the sampler's integerFilter to truncate or round`,
    );
  }
  return sampler;
}

/** Fills `positions`, with the repeating modes folded into the image. */
function findPositions({ sizes }: Storage, { normalized, addressing }: Sampler, point: Float64Array): void {
  for (let axis = 0; axis < sizes.length; axis++) {
    let s = Math.fround(clampMagnitude(point[axis], LARGEST_FLOAT32));
    if (addressing === 'repeat') s = Math.fround(s - Math.floor(s));
    if (addressing === 'mirrored-repeat') s = Math.abs(Math.fround(s - 2 * roundToInteger(0.5 * s)));
    positions[axis] = clampMagnitude(normalized ? Math.fround(s * sizes[axis]) : s, FARTHEST_POSITION);
  }
}

/** The byte offset of texel `index` along an axis, or `BORDER`. */
export function axisOffset(storage: Storage, axis: number, index: number, addressing: Sampler['addressing']): number {
  const size = storage.sizes[axis];
  const addressed = addressIndex(index, size, addressing === 'none' ? 'clamp' : addressing);
  if (addressed !== BORDER) return addressed * storage.strides[axis];
  if (addressing !== 'none') return BORDER;
  throw new RangeError(
    `Texel ${index} along ${'xyz'[axis]} is outside 0 to ${size - 1}, which is undefined without an addressing mode`,
  );
}

export function layerOffset({ image, sizes }: Storage, point: Float64Array): number {
  if (image.layers === 0) return 0;
  const layer = roundToInteger(Math.fround(point[sizes.length]));
  return addressIndex(layer, image.layers, 'clamp-to-edge') * image.slicePitch;
}

export function addOffsets(a: number, b: number): number {
  return a === BORDER || b === BORDER ? BORDER : a + b;
}

/** Reads the texel at a byte offset. The border is transparent black, or opaque where the order has no alpha. */
export function fetchTexel(storage: Storage, offset: number, values: Float64Array, index = 0): void {
  if (offset !== BORDER) {
    storage.codec.read(storage.view, offset, values, index);
    return;
  }
  values[index] = values[index + 1] = values[index + 2] = 0;
  values[index + 3] = storage.image.order === 'r' || storage.image.order === 'rg' ? 1 : 0;
}

function fetchCorners(storage: Storage, sampler: Sampler, point: Float64Array): void {
  const axes = storage.sizes.length;
  for (let axis = 0; axis < axes; axis++) {
    const position = Math.fround(positions[axis] - 0.5);
    const lower = Math.floor(position);
    const fraction = Math.fround(position - lower);
    // On the centre of the last texel, the tap beyond has no weight and is no reason to refuse.
    const upper = fraction === 0 && sampler.addressing === 'none' ? lower : lower + 1;
    tapOffsets[2 * axis] = axisOffset(storage, axis, lower, sampler.addressing);
    tapOffsets[2 * axis + 1] = axisOffset(storage, axis, upper, sampler.addressing);
    tapWeights[2 * axis] = 1 - fraction;
    tapWeights[2 * axis + 1] = fraction;
  }
  const layer = layerOffset(storage, point);
  for (let corner = 0; corner < 1 << axes; corner++) {
    let offset = layer;
    for (let axis = 0; axis < axes; axis++) offset = addOffsets(offset, tapOffsets[2 * axis + ((corner >> axis) & 1)]);
    fetchTexel(storage, offset, corners, 4 * corner);
  }
}

function blendFloats(axes: number, texel: Float64Array): void {
  // −0 is the sum of nothing: adding it changes no value, not even −0.
  let r = -0;
  let g = -0;
  let b = -0;
  let a = -0;
  for (let corner = 0; corner < 1 << axes; corner++) {
    let weight = tapWeights[corner & 1];
    for (let axis = 1; axis < axes; axis++)
      weight = Math.fround(weight * tapWeights[2 * axis + ((corner >> axis) & 1)]);
    const at = 4 * corner;
    if (!Number.isFinite(corners[at] + corners[at + 1] + corners[at + 2] + corners[at + 3])) {
      throw new RangeError('The linear filter is undefined on texels that are infinite or NaN');
    }
    r = Math.fround(r + Math.fround(weight * corners[at]));
    g = Math.fround(g + Math.fround(weight * corners[at + 1]));
    b = Math.fround(b + Math.fround(weight * corners[at + 2]));
    a = Math.fround(a + Math.fround(weight * corners[at + 3]));
  }
  texel[0] = r;
  texel[1] = g;
  texel[2] = b;
  texel[3] = a;
}

/** Interpolates axis by axis in float64, which holds 32-bit integers and leaves equal texels unchanged. */
function blendIntegers(axes: number, sampler: Sampler, texel: Float64Array): void {
  for (let axis = axes - 1; axis >= 0; axis--) {
    const half = 4 << axis;
    for (let i = 0; i < half; i++) corners[i] += tapWeights[2 * axis + 1] * (corners[i + half] - corners[i]);
  }
  for (let component = 0; component < 4; component++) {
    const blend = corners[component];
    const whole =
      sampler.integerFilter === 'round' ? Math.sign(blend) * Math.round(Math.abs(blend)) : Math.trunc(blend);
    texel[component] = whole || 0;
  }
}

/** Samples at `point`, which has one coordinate per axis and then the layer, into `texel`. */
export function sample(storage: Storage, sampler: Sampler, point: Float64Array, texel: Float64Array): void {
  for (let i = 0; i < point.length; i++) {
    if (!Number.isFinite(point[i])) throw new RangeError(`Reading at [${point}] is undefined: it is not finite`);
  }
  const axes = storage.sizes.length;
  findPositions(storage, sampler, point);
  if (sampler.filter === 'linear') {
    fetchCorners(storage, sampler, point);
    if (storage.codec.valueType === 'float32') blendFloats(axes, texel);
    else blendIntegers(axes, sampler, texel);
    return;
  }
  let offset = layerOffset(storage, point);
  for (let axis = 0; axis < axes; axis++) {
    const nearest = Math.floor(positions[axis]);
    offset = addOffsets(offset, axisOffset(storage, axis, nearest, sampler.addressing));
  }
  fetchTexel(storage, offset, texel);
}
