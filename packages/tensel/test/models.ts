import {
  integerField,
  messageField,
  OnnxWriter,
  onnxTypes,
  stringField,
  tensorHeader,
} from '@tensel/testing/onnx-writer';
import { expect } from 'vitest';

export const vector = (...values) => ({ data: Float32Array.from(values), shape: [values.length] });

/** `y = relu(sum)`, with `sum = x + [1, 2, 3]`. With a location, that addend lies in another file. */
export function addModel(location) {
  const writer = new OnnxWriter();
  if (location === undefined) writer.weight({ dtype: 'float32', ...vector(1, 2, 3) }, 'addend');
  else {
    const entry = messageField(13, stringField(1, 'location'), stringField(2, location));
    writer.add(messageField(5, tensorHeader('addend', onnxTypes.float32, [3]), entry, integerField(14, 1)));
  }
  writer.node('Relu', [writer.node('Add', [writer.input('x', 'float32', [3]), 'addend'], {}, 'sum')], {}, 'y');
  return writer.output('y', 'float32', [3]).bytes();
}

export const addend = new Uint8Array(Float32Array.of(1, 2, 3).buffer);

export function identityModel(dtype, shape) {
  const writer = new OnnxWriter();
  writer.node('Identity', [writer.input('x', dtype, shape)], {}, 'y');
  return writer.output('y', dtype).bytes();
}

export const failure = (code, message) => ({ name: 'TenselError', code, message: expect.stringMatching(message) });
