import { nearestHalf } from '@tensel/formats/internal';

/** The format that operands are first rounded to, and that the result has. */
export type Precision = 'float16' | 'float32' | 'float64';

/** The nearest value of the given precision, ties to even. */
export function roundTo(value: number, precision: Precision): number {
  if (precision === 'float32') return Math.fround(value);
  if (precision === 'float64') return value;
  if (precision === 'float16') return nearestHalf(value);
  throw new RangeError(`Unknown precision "${precision}": use float16, float32 or float64`);
}
