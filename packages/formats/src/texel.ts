import { type ChannelType, channelLayout, readChannels, type ValueType, writeChannel } from './channel.ts';

/** OpenCL's channel orders. The letters give the order in memory. */
export type ChannelOrder = 'a' | 'r' | 'rg' | 'rgba' | 'bgra' | 'argb';

export interface TexelFormat {
  order: ChannelOrder;
  type: ChannelType;
}

export type Rgba = [r: number, g: number, b: number, a: number];

/** Texel values, four to a texel. */
export type TexelValues = Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer> | Uint32Array<ArrayBuffer>;

/** Reads and writes texels of one format without allocating. */
export interface TexelCodec {
  /** The size of a texel. */
  readonly bytes: number;
  readonly valueType: ValueType;
  /** Puts r, g, b and a into `values`, from `index` on. An absent colour reads as 0 and an absent alpha as 1. */
  read(view: DataView, byteOffset: number, values: number[] | Float64Array | TexelValues, index?: number): void;
  /** Stores r, g, b and a, found in `values` from `index` on. Values out of the type's range saturate. */
  write(view: DataView, byteOffset: number, values: ArrayLike<number>, index?: number): void;
}

/** For each stored channel, its place in (r, g, b, a). */
const COMPONENTS: Record<ChannelOrder, readonly number[]> = {
  a: [3],
  r: [0],
  rg: [0, 1],
  rgba: [0, 1, 2, 3],
  bgra: [2, 1, 0, 3],
  argb: [3, 0, 1, 2],
};

export type TexelReader = Omit<TexelCodec, 'write'>;

export function createTexelReader({ order, type }: TexelFormat): TexelReader {
  if (!Object.hasOwn(COMPONENTS, order)) {
    throw new RangeError(`Unknown channel order "${order}": use ${Object.keys(COMPONENTS).join(', ')}`);
  }
  const components = COMPONENTS[order];
  const layout = channelLayout(type);
  const { bytes, valueType } = layout;
  return {
    bytes: bytes * components.length,
    valueType,
    read(view, byteOffset, values, index = 0) {
      if (components.length < 4) {
        values[index] = values[index + 1] = values[index + 2] = 0;
        values[index + 3] = 1;
      }
      readChannels(layout, view, byteOffset, components, values, index);
    },
  };
}

export function createTexelCodec({ order, type }: TexelFormat): TexelCodec {
  const { bytes, valueType, read } = createTexelReader({ order, type });
  const components = COMPONENTS[order];
  const layout = channelLayout(type);
  return {
    bytes,
    valueType,
    read,
    write(view, byteOffset, values, index = 0) {
      for (let channel = 0; channel < components.length; channel++) {
        writeChannel(layout, view, byteOffset + channel * layout.bytes, values[index + components[channel]]);
      }
    },
  };
}

/** The values of tightly packed texels, as r, g, b, a each, in the typed array that holds them exactly. */
export function decodeTexels(format: TexelFormat, data: ArrayBufferView): TexelValues {
  const codec = createTexelCodec(format);
  if (!ArrayBuffer.isView(data)) throw new TypeError('Texels come in a typed array or a DataView');
  const count = data.byteLength / codec.bytes;
  if (!Number.isInteger(count)) {
    throw new RangeError(`${data.byteLength} bytes are not a whole number of ${codec.bytes}-byte texels`);
  }
  const view = new DataView(data.buffer, data.byteOffset, data.byteLength);
  const values = new { float32: Float32Array, int32: Int32Array, uint32: Uint32Array }[codec.valueType](count * 4);
  for (let texel = 0; texel < count; texel++) codec.read(view, texel * codec.bytes, values, texel * 4);
  return values;
}

/** The bytes of tightly packed texels, from r, g, b, a for each. */
export function encodeTexels(format: TexelFormat, values: ArrayLike<number>): Uint8Array<ArrayBuffer> {
  const codec = createTexelCodec(format);
  const count = values.length / 4;
  if (!Number.isInteger(count)) throw new RangeError(`Texels take four values each, but ${values.length} were given`);
  const view = new DataView(new ArrayBuffer(count * codec.bytes));
  for (let texel = 0; texel < count; texel++) codec.write(view, texel * codec.bytes, values, texel * 4);
  return new Uint8Array(view.buffer);
}
