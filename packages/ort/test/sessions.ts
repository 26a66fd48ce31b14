import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { onTestFinished } from 'vitest';
import { InferenceSession, Tensor } from '../src/index.ts';

export const floats = (...values) => new Tensor('float32', values);

export const valuesOf = (outputs) =>
  Object.fromEntries(Object.entries(outputs).map(([name, { data }]) => [name, [...data]]));

export async function open(...args) {
  const session = await InferenceSession.create(...args);
  onTestFinished(() => session.release());
  return session;
}

export function twoOutputs() {
  const writer = new OnnxWriter();
  const x = writer.input('x', 'float32', ['length']);
  writer.output(writer.node('Neg', [x], {}, 'negated'), 'float32', ['length']);
  return writer.output(writer.node('Mul', [x, x], {}, 'squared')).bytes();
}
