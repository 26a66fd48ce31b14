// Every way in which a convolution stores its weights, read as floats, halves or levels.
// Sizes are checked at once, but values are decoded by `node.defer`: only deferred work may read what these return.
import { widenHalves } from '@tensel/formats/internal';
import { aligned, countIn, floatsIn, intsIn, type Table } from '@tensel/graph/internal/flatbuffers';
import { invalidModel, sizeOf, unsupported } from '@tensel/ops/internal';
import type { Node } from './node.ts';
import { Convolution, Encoding, Int8, Tag } from './slots.ts';

// biome-ignore format: a plain list
enum Kind { dense = 1, sparse, half, raw }

/** How many sparse weights may follow the last one that is listed. */
const MAX_UNLISTED = 2 ** 20;

const signed = (bytes: Uint8Array): Int8Array => new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);

const halvesIn = (bytes: Uint8Array): Float32Array => widenHalves(new Uint16Array(aligned(bytes, 2)));

/** Integers in blocks of one size. A weight is `level * scale + offset`, with the two numbers of its block. */
export interface Levels {
  readonly values: Int8Array;
  /** So many bits hold each of them. */
  readonly bits: 2 | 4 | 8;
  readonly scales: Float32Array;
  readonly offsets?: Float32Array;
}

/** A `Uint16Array` holds halves. */
export type Weights = Float32Array | Uint16Array | Levels;

export function copyHalves(node: Node, bytes: Uint8Array): Uint16Array {
  const halves = new Uint16Array(countIn(bytes, 2));
  const copy = new Uint8Array(halves.buffer);
  node.defer(copy.length, (start, end) => copy.set(bytes.subarray(start, end), start));
  return halves;
}

/** Fields of up to 8 bits, the most significant bit first. */
interface PackedFields {
  readonly bytes: Uint8Array;
  readonly bits: number;
}

/** `start` is a multiple of 8. */
function unpackFields({ bytes, bits }: PackedFields, start: number, end: number): Uint8Array {
  if (bits === 8) return bytes.subarray(start, end);
  const fields = new Uint8Array(end - start);
  let next = (start / 8) * bits;
  let window = 0;
  let held = 0;
  for (let index = 0; index < fields.length; index++) {
    if (held < bits) {
      window = (window << 8) | bytes[next++];
      held += 8;
    }
    held -= bits;
    fields[index] = (window >> held) & ((1 << bits) - 1);
  }
  return fields;
}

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

  fields(count: number, bits: number): PackedFields {
    if (bits < 1 || bits > 8) invalidModel(`its packed weights have fields of ${bits} bits`);
    return { bytes: this.bytes(Math.ceil((count * bits) / 8)), bits };
  }
}

/** The stream holds a table of values, then an index into it for each of `count` weights. */
function unpackTabulated(
  node: Node,
  stream: PackedStream,
  count: number,
): { values: Int8Array; bits: number; table: Int8Array } {
  const table = signed(stream.bytes(stream.unsigned(1) || 256)).toSorted();
  const fields = stream.fields(count, Math.max(1, Math.ceil(Math.log2(table.length))));
  const values = new Int8Array(count);
  node.defer(count, (start, end) => lookUp(table, unpackFields(fields, start, end), values.subarray(start, end)));
  return { values, bits: fields.bits, table };
}

function lookUp(table: Int8Array, indices: Uint8Array, values: Int8Array): void {
  for (let place = 0; place < indices.length; place++) {
    if (indices[place] >= table.length) invalidModel('a packed weight points outside its table of values');
    values[place] = table[indices[place]];
  }
}

function checkPlace(place: number, length: number): number {
  if (place < 0 || place >= length) invalidModel(`a sparse weight lies at ${place}, outside the ${length} weights`);
  return place;
}

function unpackSparse(node: Node, stream: PackedStream, shape: readonly number[], alpha: Float32Array): Int8Array {
  const length = sizeOf(shape);
  const count = stream.unsigned(4);
  // The converter lists a weight, if only a zero, at least once in every gap's reach.
  if (length > 256 * count + MAX_UNLISTED) invalidModel(`${count} sparse weights cannot span ${length}`);
  const gaps = stream.fields(count, stream.unsigned(1));
  const { values, bits } = unpackTabulated(node, stream, count);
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
  node.defer(count, (start, end) => {
    unpackFields(gaps, start, end).forEach((gap, index) => {
      place += gap;
      levels[checkPlace(place, length)] = values[start + index];
    });
  });
  return levels;
}

function unpackLevels(
  node: Node,
  buffer: Uint8Array,
  encoding: Table,
  alpha: Float32Array,
): Pick<Levels, 'values' | 'bits'> {
  const kind = encoding.int(Encoding.type);
  if (kind === Kind.raw) return copyLevels(node, buffer);
  if (kind !== Kind.dense && kind !== Kind.sparse) unsupported(`weight encoding ${kind}`);
  const stream = new PackedStream(buffer);
  const shape = stream.shape(encoding.flag(Encoding.shapeInt32));
  node.translation.store.reserve(sizeOf(shape), 1);
  if (kind === Kind.sparse) return { values: unpackSparse(node, stream, shape, alpha), bits: 8 };
  const { values, table } = unpackTabulated(node, stream, sizeOf(shape));
  const fits = (bits: number): boolean =>
    table.every((value) => value >= -(2 ** (bits - 1)) && value < 2 ** (bits - 1));
  return { values, bits: ([2, 4] as const).find(fits) ?? 8 };
}

export function copyLevels(node: Node, bytes: Uint8Array): Pick<Levels, 'values' | 'bits'> {
  node.translation.store.reserve(bytes.length, 1);
  return { values: signed(bytes).slice(), bits: 8 };
}

/** `alpha` holds a scale for each block of levels or, given the `lowest` level, a minimum and a scale. */
export function inBlocks(levels: Pick<Levels, 'values' | 'bits'>, alpha: Float32Array, lowest?: number): Levels {
  const blocks = lowest === undefined ? alpha.length : alpha.length / 2;
  if (!Number.isInteger(blocks) || !Number.isInteger(levels.values.length / blocks)) {
    invalidModel(`${alpha.length} scales do not fit ${levels.values.length} weights`);
  }
  if (lowest === undefined) return { ...levels, scales: alpha };
  const [scales, offsets] = [new Float32Array(blocks), new Float32Array(blocks)];
  for (let block = 0; block < blocks; block++) {
    scales[block] = alpha[2 * block + 1];
    offsets[block] = alpha[2 * block] - lowest * scales[block];
  }
  return { ...levels, scales, offsets };
}

function decodeLevels(node: Node, buffer: Uint8Array, alpha: Float32Array, encoding: Table): Levels {
  const aMin = encoding.int(Encoding.aMin);
  const quantScale = encoding.float(Encoding.quantScale);
  // The first files of raw bytes had minimums, and no field to say so.
  const isEarlyRaw = encoding.int(Encoding.type) === Kind.raw && aMin === 0 && Math.abs(quantScale) < 1e-6;
  const factor =
    isEarlyRaw || (encoding.flag(Encoding.hasScaleInt) && encoding.float(Encoding.scaleIn) !== 0) ? 1 : quantScale;
  return inBlocks(
    unpackLevels(node, buffer, encoding, alpha),
    factor === 1 ? alpha : alpha.map((value) => value * factor),
    encoding.int(Encoding.readType) !== 0 || isEarlyRaw ? Math.min(aMin || -128, 0) : undefined,
  );
}

function spread(node: Node, values: Float32Array, places: Int32Array, length: number): Float32Array {
  if (values.length !== places.length) invalidModel(`${values.length} sparse weights have ${places.length} places`);
  node.translation.store.reserve(length);
  const weights = new Float32Array(length);
  node.defer(values.length, (start, end) => {
    for (let index = start; index < end; index++) weights[checkPlace(places[index], length)] = values[index];
  });
  return weights;
}

/** The weights and the bias. */
export function weightsOf(node: Node): [Weights | undefined, Float32Array | undefined] {
  const convolution = node.parameters(Tag.Convolution);
  const encoding = convolution.table(Convolution.encoding);
  const parts = node.translation.store.parts(convolution, Convolution.external);
  let weights: Weights | undefined = convolution.floats(Convolution.weight);
  const bias = convolution.floats(Convolution.bias);
  if (!encoding) return parts ? [floatsIn(parts[0]), parts[1] && floatsIn(parts[1])] : [weights, bias];

  const [buffer = encoding.bytes(Encoding.buffer), alphaBytes, biasBytes, places = encoding.bytes(Encoding.index, 4)] =
    parts?.map((part) => (part.length > 0 ? part : undefined)) ?? [];
  const halves = encoding.bytes(Encoding.alphaHalves, 2);
  const inline = halves ? halvesIn(halves) : (encoding.floats(Encoding.alpha) ?? new Float32Array());
  const alpha = alphaBytes ? (encoding.flag(Encoding.hasHalfAlpha) ? halvesIn : floatsIn)(alphaBytes) : inline;
  const levels = convolution.table(Convolution.int8)?.bytes(Int8.weight);

  if (places) weights = spread(node, alpha, intsIn(places), encoding.int(Encoding.weightSize));
  else if (buffer && encoding.int(Encoding.type) === Kind.half) weights = copyHalves(node, buffer);
  else if (buffer) weights = decodeLevels(node, buffer, alpha, encoding);
  else if (levels) weights = inBlocks(copyLevels(node, levels), alpha);
  return [weights, biasBytes ? floatsIn(biasBytes) : bias];
}
