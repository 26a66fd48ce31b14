import { fromHalves, toHalves } from '@tensel/formats';
import { expect } from 'vitest';
import { arrayTypes } from '../src/internal.ts';

export function tensor(dtype, values, shape = [values.length]) {
  const data = dtype === 'float16' ? toHalves(Float64Array.from(values)) : arrayTypes[dtype].from(values);
  return { dtype, shape, data };
}

export function valuesOf({ dtype, data }) {
  return [...(dtype === 'float16' ? fromHalves(data) : data)];
}

export function expectRefusal(call, message, code = 'invalid-input') {
  expect(call).toThrow(expect.objectContaining({ name: 'TenselError', code, message: expect.stringMatching(message) }));
}
