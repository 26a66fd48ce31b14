// The reference vectors of the external test data, and exact comparison of numbers.
import { readFileSync } from 'node:fs';
import { arrayTypes, type DType, type TensorArrays } from '@tensel/ops/internal';
import { testDataPath } from './data.ts';

/** A file of vectors. Each explains itself under `about` and `schema`. */
export function readVectors(name: 'binary' | 'formats' | 'remquo' | 'sampler'): unknown {
  return JSON.parse(readFileSync(testDataPath('vectors', `${name}.json`), 'utf8'));
}

/** A run of values in hexadecimal, each with its most significant digit first. */
export function fromHex<Type extends DType>(hex: string, dtype: Type): TensorArrays[Type] {
  const width = arrayTypes[dtype].BYTES_PER_ELEMENT;
  const bytes = Uint8Array.from(Buffer.from(hex, 'hex'));
  for (let start = 0; start < bytes.length; start += width) bytes.subarray(start, start + width).reverse();
  return new arrayTypes[dtype](bytes.buffer) as TensorArrays[Type];
}

/** OpenCL's `UNORM_INT8` as Tensel's `unorm-int8`. */
export function kebabCase(name: string): string {
  return name.toLowerCase().replaceAll('_', '-');
}

/** How many float32 values lie from one number to another. Zeros of either sign count as one value. */
export function float32Steps(a: number, b: number): number {
  const [first, second] = Array.from(new Int32Array(Float32Array.of(a, b).buffer), (bits) =>
    bits < 0 ? -(bits & 0x7fffffff) : bits,
  );
  return Number.isNaN(a) === Number.isNaN(b) ? Math.abs(first - second) : Number.POSITIVE_INFINITY;
}

/**
 * The first few places where two lists differ. Any NaN equals any NaN, and −0 differs from 0 unless `isClose`
 * lets it pass.
 */
export function differences<Value extends number | bigint>(
  actual: ArrayLike<Value>,
  expected: ArrayLike<Value>,
  isClose?: (actual: Value, expected: Value) => boolean,
): string[] {
  if (actual.length !== expected.length) return [`${actual.length} values, not ${expected.length}`];
  const show = (value: Value): string => (Object.is(value, -0) ? '-0' : String(value));
  const found: string[] = [];
  for (let i = 0; i < actual.length && found.length < 5; i++) {
    if (Object.is(actual[i], expected[i]) || isClose?.(actual[i], expected[i])) continue;
    found.push(`at ${i}: ${show(actual[i])}, not ${show(expected[i])}`);
  }
  return found;
}

/** For `differences`: an absolute tolerance. */
export function within(tolerance: number): (actual: number, expected: number) => boolean {
  return (actual, expected) => Math.abs(actual - expected) <= tolerance;
}
