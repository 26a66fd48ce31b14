import { checkRounding, type Rounding, roundToInteger } from './rounding.ts';

export type NarrowIntegerType = 'int8' | 'uint8' | 'int16' | 'uint16' | 'int32' | 'uint32';
export type WideIntegerType = 'int64' | 'uint64';
export type IntegerType = NarrowIntegerType | WideIntegerType;

const RANGES: Record<IntegerType, readonly [number, number] | readonly [bigint, bigint]> = {
  int8: [-0x80, 0x7f],
  uint8: [0, 0xff],
  int16: [-0x8000, 0x7fff],
  uint16: [0, 0xffff],
  int32: [-0x80000000, 0x7fffffff],
  uint32: [0, 0xffffffff],
  int64: [-0x8000000000000000n, 0x7fffffffffffffffn],
  uint64: [0n, 0xffffffffffffffffn],
};

/**
 * OpenCL's `convert_T_sat`: rounds (toward zero unless told), then clamps to the type's range. NaN gives 0.
 * The 64-bit types give a `bigint`.
 */
export function saturate(value: number | bigint, type: NarrowIntegerType, rounding?: Rounding): number;
export function saturate(value: number | bigint, type: WideIntegerType, rounding?: Rounding): bigint;
export function saturate(value: number | bigint, type: IntegerType, rounding?: Rounding): number | bigint;
export function saturate(value: number | bigint, type: IntegerType, rounding: Rounding = 'rtz'): number | bigint {
  checkRounding(rounding);
  if (!Object.hasOwn(RANGES, type)) {
    throw new RangeError(`Unknown integer type "${type}": use ${Object.keys(RANGES).join(', ')}`);
  }
  const [lowest, highest] = RANGES[type];
  // `|| 0` turns both NaN and −0 into 0. Comparisons between a number and a bigint are exact.
  const whole = typeof value === 'bigint' ? value : roundToInteger(value, rounding) || 0;
  if (whole <= lowest) return lowest;
  if (whole >= highest) return highest;
  return typeof lowest === 'bigint' ? BigInt(whole) : Number(whole);
}
