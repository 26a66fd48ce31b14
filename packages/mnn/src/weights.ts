// Every way in which a convolution stores its weights, decoded to floats.
import { widenHalves } from '@tensel/formats/internal';
import { invalidModel, sizeOf, unsupported } from '@tensel/ops/internal';
import { aligned, floatsIn, intsIn, type Table } from './flatbuffers.ts';
import { Convolution, Encoding, Int8 } from './slots.ts';
import type { WeightStore } from './weight-store.ts';

// biome-ignore format: a plain list
enum Kind { dense = 1, sparse, half, raw }

/** How many sparse weights may follow the last one that is listed. */
const MAX_UNLISTED = 2 ** 20;

export const signed = (bytes: Uint8Array): Int8Array => new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);
export const halvesIn = (bytes: Uint8Array): Float32Array => widenHalves(new Uint16Array(aligned(bytes, 2)));

class PackedStream {
  #rest: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#rest = bytes;
  }

  bytes(length: number): Uint8Array {
    if (length > this.#rest.length) invalidModel('its packed weights end before their shape is filled');
    const taken = this.#rest.subarray(0, length);
    this.#rest = this.#rest.subarray(length);
    return taken;
  }

  unsigned(width: number): number {
    return this.bytes(width).reduceRight((value, byte) => value * 256 + byte, 0);
  }

  shape(isWide: boolean): number[] {
    return Array.from({ length: this.unsigned(1) }, () => this.unsigned(isWide ? 4 : 2));
  }

  /** Fields of up to 8 bits, the most significant bit first. */
  fields(count: number, bits: number): Uint8Array {
    if (bits < 1 || bits > 8) invalidModel(`its packed weights have fields of ${bits} bits`);
    const packed = this.bytes(Math.ceil((count * bits) / 8));
    if (bits === 8) return packed;
    const fields = new Uint8Array(count);
    for (let index = 0, next = 0, held = 0, window = 0; index < count; index++) {
      if (held < bits) {
        window = (window << 8) | packed[next++];
        held += 8;
      }
      held -= bits;
      fields[index] = (window >> held) & ((1 << bits) - 1);
    }
    return fields;
  }

  /** A table of values, then an index into it for each of `count` weights. */
  tabulated(count: number): { values: Int8Array; bits: number } {
    const table = signed(this.bytes(this.unsigned(1) || 256)).toSorted();
    const bits = Math.max(1, Math.ceil(Math.log2(table.length)));
    const indices = this.fields(count, bits);
    const values = new Int8Array(count);
    for (let place = 0; place < count; place++) {
      if (indices[place] >= table.length) invalidModel('a packed weight points outside its table of values');
      values[place] = table[indices[place]];
    }
    return { values, bits };
  }
}

function checkPlace(place: number, length: number): number {
  if (place < 0 || place >= length) invalidModel(`a sparse weight lies at ${place}, outside the ${length} weights`);
  return place;
}

function unpackSparse(stream: PackedStream, shape: readonly number[], alpha: Float32Array): Int8Array {
  const length = sizeOf(shape);
  const count = stream.unsigned(4);
  // The converter lists a weight, if only a zero, at least once in every gap's reach.
  if (length > 256 * count + MAX_UNLISTED) invalidModel(`${count} sparse weights cannot span ${length}`);
  const gaps = stream.fields(count, stream.unsigned(1));
  const { values, bits } = stream.tabulated(count);
  const levels = new Int8Array(length);
  if (alpha.length === 2 * shape[0]) {
    // With a minimum for each channel, the weights left out take the level nearest to 0.
    const area = length / shape[0];
    for (let channel = 0; channel < shape[0]; channel++) {
      const [min, scale] = alpha.subarray(2 * channel);
      const zero = (scale > 1e-6 ? Math.round(-min / scale) : 0) - 2 ** (bits - 1);
      levels.fill(zero, channel * area, (channel + 1) * area);
    }
  }
  let place = 0;
  gaps.forEach((gap, index) => {
    place += gap;
    levels[checkPlace(place, length)] = values[index];
  });
  return levels;
}

function unpackLevels(buffer: Uint8Array, encoding: Table, alpha: Float32Array, store: WeightStore): Int8Array {
  const kind = encoding.int(Encoding.type);
  if (kind === Kind.raw) return signed(buffer);
  if (kind !== Kind.dense && kind !== Kind.sparse) unsupported(`weight encoding ${kind}`);
  const stream = new PackedStream(buffer);
  const shape = stream.shape(encoding.flag(Encoding.shapeInt32));
  store.reserve(sizeOf(shape));
  return kind === Kind.dense ? stream.tabulated(sizeOf(shape)).values : unpackSparse(stream, shape, alpha);
}

/** `alpha` holds a scale for each block of levels or, given the `lowest` level, a minimum and a scale. */
export function scaleBlocks(levels: Int8Array, alpha: Float32Array, lowest?: number): Float32Array {
  const blocks = lowest === undefined ? alpha.length : alpha.length / 2;
  const size = levels.length / blocks;
  if (!Number.isInteger(blocks) || !Number.isInteger(size)) {
    invalidModel(`${alpha.length} scales do not fit ${levels.length} weights`);
  }
  const weights = new Float32Array(levels.length);
  for (let block = 0; block < blocks; block++) {
    const scale = alpha[lowest === undefined ? block : 2 * block + 1];
    const offset = lowest === undefined ? 0 : alpha[2 * block] - lowest * scale;
    for (let place = block * size; place < (block + 1) * size; place++) weights[place] = levels[place] * scale + offset;
  }
  return weights;
}

function dequantize(buffer: Uint8Array, alpha: Float32Array, encoding: Table, store: WeightStore): Float32Array {
  const aMin = encoding.int(Encoding.aMin);
  const quantScale = encoding.float(Encoding.quantScale);
  // The first files of raw bytes had minimums, and no field to say so.
  const isEarlyRaw = encoding.int(Encoding.type) === Kind.raw && aMin === 0 && Math.abs(quantScale) < 1e-6;
  const factor =
    isEarlyRaw || (encoding.flag(Encoding.hasScaleInt) && encoding.float(Encoding.scaleIn) !== 0) ? 1 : quantScale;
  return scaleBlocks(
    unpackLevels(buffer, encoding, alpha, store),
    alpha.map((value) => value * factor),
    encoding.int(Encoding.readType) !== 0 || isEarlyRaw ? Math.min(aMin || -128, 0) : undefined,
  );
}

function spread(values: Float32Array, places: ArrayLike<number>, length: number, store: WeightStore): Float32Array {
  if (values.length !== places.length) invalidModel(`${values.length} sparse weights have ${places.length} places`);
  store.reserve(length);
  const weights = new Float32Array(length);
  values.forEach((value, index) => {
    weights[checkPlace(places[index], length)] = value;
  });
  return weights;
}

/** The weights and the bias. */
export function weightsOf(convolution: Table, store: WeightStore): (Float32Array | undefined)[] {
  const encoding = convolution.table(Convolution.encoding);
  const parts = store.parts(convolution, Convolution.external);
  let weights = convolution.floats(Convolution.weight);
  const bias = convolution.floats(Convolution.bias);
  if (!encoding) return parts?.map(floatsIn) ?? [weights, bias];

  const [buffer = encoding.bytes(Encoding.buffer), alphaBytes, biasBytes, places = encoding.bytes(Encoding.index, 4)] =
    parts?.map((part) => (part.length > 0 ? part : undefined)) ?? [];
  const halves = encoding.bytes(Encoding.alphaHalves, 2);
  const inline = halves ? halvesIn(halves) : (encoding.floats(Encoding.alpha) ?? new Float32Array());
  const alpha = alphaBytes ? (encoding.flag(Encoding.hasHalfAlpha) ? halvesIn : floatsIn)(alphaBytes) : inline;
  const levels = convolution.table(Convolution.int8)?.bytes(Int8.weight);

  if (places) weights = spread(alpha, intsIn(places), encoding.int(Encoding.weightSize), store);
  else if (buffer && encoding.int(Encoding.type) === Kind.half) weights = halvesIn(buffer);
  else if (buffer) weights = dequantize(buffer, alpha, encoding, store);
  else if (levels) weights = scaleBlocks(signed(levels), alpha);
  return [weights, biasBytes ? floatsIn(biasBytes) : bias];
}
