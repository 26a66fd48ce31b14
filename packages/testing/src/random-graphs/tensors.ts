import { fromHalves, toHalves } from '@tensel/formats';
import { arrayTypes } from '@tensel/ops/internal';
import type { DType, Tensor } from 'tensel';

export function tensorOf(dtype: DType, shape: readonly number[], values: readonly number[]): Tensor {
  if (dtype === 'float16') return { dtype, shape: [...shape], data: toHalves(Float32Array.from(values)) };
  const elements = dtype.endsWith('int64') ? values.map(BigInt) : values;
  return { dtype, shape: [...shape], data: new arrayTypes[dtype](elements as never) };
}

export function numbersOf({ dtype, data }: Tensor): number[] {
  const values = dtype === 'float16' ? fromHalves(data as Uint16Array) : data;
  // `Array.from` takes several times as long.
  const numbers: number[] = [];
  for (let index = 0; index < values.length; index++) numbers.push(Number(values[index]));
  return numbers;
}

/** A copy that starts one element into its buffer, as a caller's subarray may. */
export function offsetCopy({ dtype, shape, data }: Tensor): Tensor {
  const padded = new arrayTypes[dtype](data.length + 2);
  padded.set(data as never, 1);
  return { dtype, shape: [...shape], data: padded.subarray(1, -1) };
}

/** Without parts, the result is an empty vector. */
export function stack(dtype: DType, parts: readonly Tensor[]): Tensor {
  return tensorOf(dtype, [parts.length, ...(parts[0]?.shape ?? [])], parts.flatMap(numbersOf));
}

export function unstack({ dtype, shape: [count, ...shape], data }: Tensor): Tensor[] {
  const size = data.length / count;
  return Array.from({ length: count }, (_, at) => ({ dtype, shape, data: data.slice(at * size, (at + 1) * size) }));
}
