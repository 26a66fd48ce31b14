export type { ChannelType, ValueType } from './channel.ts';
export { fromHalf, fromHalves, toHalf, toHalves } from './half.ts';
export { type Rounding, roundToInteger } from './rounding.ts';
export { type IntegerType, saturate } from './saturate.ts';
export {
  type ChannelOrder,
  createTexelCodec,
  decodeTexels,
  encodeTexels,
  type Rgba,
  type TexelCodec,
  type TexelFormat,
  type TexelValues,
} from './texel.ts';
