// The reference vectors of the external test data.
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
