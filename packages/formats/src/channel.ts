import { fromHalf, toHalf } from './half.ts';
import { type NarrowIntegerType, saturate } from './saturate.ts';

/** OpenCL's channel data types, in kebab case. */
export type ChannelType =
  | 'snorm-int8'
  | 'snorm-int16'
  | 'unorm-int8'
  | 'unorm-int16'
  | 'signed-int8'
  | 'signed-int16'
  | 'signed-int32'
  | 'unsigned-int8'
  | 'unsigned-int16'
  | 'unsigned-int32'
  | 'half-float'
  | 'float';

/** What reading a channel gives. Normalised types read as floats. */
export type ValueType = 'float32' | 'int32' | 'uint32';

/** One channel in little-endian memory. */
export interface ChannelCodec {
  bytes: number;
  valueType: ValueType;
  read(view: DataView, offset: number): number;
  write(view: DataView, offset: number, value: number): void;
}

const LOADS: Record<NarrowIntegerType, ChannelCodec['read']> = {
  int8: (view, offset) => view.getInt8(offset),
  uint8: (view, offset) => view.getUint8(offset),
  int16: (view, offset) => view.getInt16(offset, true),
  uint16: (view, offset) => view.getUint16(offset, true),
  int32: (view, offset) => view.getInt32(offset, true),
  uint32: (view, offset) => view.getUint32(offset, true),
};

function store(view: DataView, offset: number, bytes: number, value: number): void {
  if (bytes === 1) view.setUint8(offset, value);
  else if (bytes === 2) view.setUint16(offset, value, true);
  else view.setUint32(offset, value, true);
}

function integer(storage: NarrowIntegerType, bytes: number): ChannelCodec {
  return {
    bytes,
    valueType: storage.startsWith('u') ? 'uint32' : 'int32',
    read: LOADS[storage],
    write: (view, offset, value) => store(view, offset, bytes, saturate(value, storage)),
  };
}

/** `one` is the stored code of 1.0. */
function normalized(storage: NarrowIntegerType, bytes: number, one: number): ChannelCodec {
  const load = LOADS[storage];
  return {
    bytes,
    valueType: 'float32',
    read: (view, offset) => Math.max(-1, Math.fround(load(view, offset) / one)),
    write(view, offset, value) {
      const scaled = Math.fround(Math.fround(value) * one);
      store(view, offset, bytes, saturate(scaled, storage, 'rte'));
    },
  };
}

const CHANNELS: Record<ChannelType, () => ChannelCodec> = {
  'snorm-int8': () => normalized('int8', 1, 0x7f),
  'snorm-int16': () => normalized('int16', 2, 0x7fff),
  'unorm-int8': () => normalized('uint8', 1, 0xff),
  'unorm-int16': () => normalized('uint16', 2, 0xffff),
  'signed-int8': () => integer('int8', 1),
  'signed-int16': () => integer('int16', 2),
  'signed-int32': () => integer('int32', 4),
  'unsigned-int8': () => integer('uint8', 1),
  'unsigned-int16': () => integer('uint16', 2),
  'unsigned-int32': () => integer('uint32', 4),
  'half-float': () => ({
    bytes: 2,
    valueType: 'float32',
    read: (view, offset) => fromHalf(view.getUint16(offset, true)),
    write: (view, offset, value) => view.setUint16(offset, toHalf(value), true),
  }),
  float: () => ({
    bytes: 4,
    valueType: 'float32',
    read: (view, offset) => view.getFloat32(offset, true),
    write: (view, offset, value) => view.setFloat32(offset, value, true),
  }),
};

export function channelCodec(type: ChannelType): ChannelCodec {
  if (!Object.hasOwn(CHANNELS, type)) {
    throw new RangeError(`Unknown channel type "${type}": use ${Object.keys(CHANNELS).join(', ')}`);
  }
  return CHANNELS[type]();
}
