import { toHalf, valuesOfHalves } from './half.ts';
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

/** How one channel lies in little-endian memory. */
export interface ChannelLayout {
  stored: NarrowIntegerType | 'float16' | 'float32';
  bytes: number;
  valueType: ValueType;
  /** The stored code of 1.0 in a normalised type, else 0. */
  one: number;
}

const CHANNELS: Record<ChannelType, ChannelLayout> = {
  'snorm-int8': { stored: 'int8', bytes: 1, valueType: 'float32', one: 0x7f },
  'snorm-int16': { stored: 'int16', bytes: 2, valueType: 'float32', one: 0x7fff },
  'unorm-int8': { stored: 'uint8', bytes: 1, valueType: 'float32', one: 0xff },
  'unorm-int16': { stored: 'uint16', bytes: 2, valueType: 'float32', one: 0xffff },
  'signed-int8': { stored: 'int8', bytes: 1, valueType: 'int32', one: 0 },
  'signed-int16': { stored: 'int16', bytes: 2, valueType: 'int32', one: 0 },
  'signed-int32': { stored: 'int32', bytes: 4, valueType: 'int32', one: 0 },
  'unsigned-int8': { stored: 'uint8', bytes: 1, valueType: 'uint32', one: 0 },
  'unsigned-int16': { stored: 'uint16', bytes: 2, valueType: 'uint32', one: 0 },
  'unsigned-int32': { stored: 'uint32', bytes: 4, valueType: 'uint32', one: 0 },
  'half-float': { stored: 'float16', bytes: 2, valueType: 'float32', one: 0 },
  float: { stored: 'float32', bytes: 4, valueType: 'float32', one: 0 },
};

export function channelLayout(type: ChannelType): ChannelLayout {
  if (Object.hasOwn(CHANNELS, type)) return CHANNELS[type];
  throw new RangeError(`Unknown channel type "${type}": use ${Object.keys(CHANNELS).join(', ')}`);
}

function loadSmallInteger(stored: ChannelLayout['stored'], view: DataView, offset: number): number {
  if (stored === 'uint8') return view.getUint8(offset);
  if (stored === 'uint16') return view.getUint16(offset, true);
  return stored === 'int8' ? view.getInt8(offset) : view.getInt16(offset, true);
}

/** Reads consecutive channels, each to `values[index + place]`. It returns no float, which would be allocated. */
export function readChannels(
  { stored, bytes, one }: ChannelLayout,
  view: DataView,
  start: number,
  places: readonly number[],
  values: { [index: number]: number },
  index: number,
): void {
  for (let channel = 0, offset = start; channel < places.length; channel++, offset += bytes) {
    const to = index + places[channel];
    if (one !== 0) values[to] = Math.fround(Math.max(-one, loadSmallInteger(stored, view, offset)) / one);
    else if (stored === 'float32') values[to] = view.getFloat32(offset, true);
    else if (stored === 'float16') values[to] = valuesOfHalves()[view.getUint16(offset, true)];
    else if (stored === 'uint32') values[to] = view.getUint32(offset, true);
    else if (stored === 'int32') values[to] = view.getInt32(offset, true);
    else values[to] = loadSmallInteger(stored, view, offset);
  }
}

function codeOf(stored: Exclude<ChannelLayout['stored'], 'float32'>, one: number, value: number): number {
  if (stored === 'float16') return toHalf(value);
  return one === 0 ? saturate(value, stored) : saturate(Math.fround(Math.fround(value) * one), stored, 'rte');
}

export function writeChannel(
  { stored, bytes, one }: ChannelLayout,
  view: DataView,
  offset: number,
  value: number,
): void {
  if (stored === 'float32') view.setFloat32(offset, value, true);
  else if (bytes === 1) view.setUint8(offset, codeOf(stored, one, value));
  else if (bytes === 2) view.setUint16(offset, codeOf(stored, one, value), true);
  else view.setUint32(offset, codeOf(stored, one, value), true);
}
