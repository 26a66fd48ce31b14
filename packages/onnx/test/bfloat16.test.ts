import { backends } from '@tensel/testing/backends';
import { runOnnxRuntime, runTensel } from '@tensel/testing/onnx-cases';
import { integerField, messageField, OnnxWriter, stringField, tensorHeader } from '@tensel/testing/onnx-writer';
import { describe, expect, test } from 'vitest';
import { vector } from './helpers.ts';

const BFLOAT16 = 16;

/** For every exponent and both signs: ties that go down and up, their neighbours, and one that carries. */
function hardFloats(exponents) {
  const fractions = [0, 0x7fff, 0x8000, 0x8001, 0x17fff, 0x18000, 0x7f8000];
  const bits = exponents.flatMap((exponent) =>
    fractions.flatMap((fraction) => [0, 1].map((sign) => (sign << 31) | (exponent << 23) | fraction)),
  );
  return [...new Float32Array(Int32Array.from(bits).buffer)];
}

describe.each(backends)('on %s', (backend) => {
  test('a Cast to bfloat16 rounds as in ONNX Runtime', async () => {
    // A GPU may flush subnormals, and need not overflow to an infinity.
    const [exponents, special] =
      backend === 'webgpu'
        ? [[...Array(253).keys()].slice(1), []]
        : [[...Array(255).keys()], [Infinity, -Infinity, Number.NaN]];
    const writer = new OnnxWriter();
    const rounded = writer.node('Cast', [writer.input('x', 'float32')], { to: BFLOAT16 });
    const model = {
      bytes: writer.output(writer.node('Cast', [rounded], { to: 1 })).bytes(),
      inputs: { x: vector(...hardFloats(exponents), ...special) },
    };
    expect([await runTensel(model, backend)]).toEqual(await runOnnxRuntime(model.bytes, model.inputs));
  });

  test('weights, inputs and outputs of bfloat16 are float32', async () => {
    const writer = new OnnxWriter();
    const port = (name) => [...stringField(1, name), ...messageField(2, messageField(1, integerField(1, BFLOAT16)))];
    writer.add(messageField(11, port('x')));
    writer.add(messageField(12, port('y')));
    writer.add(
      messageField(5, tensorHeader('raw', BFLOAT16, [2]), messageField(9, [Uint8Array.of(0xc0, 0x3f, 0x20, 0xc1)])),
    );
    writer.add(messageField(5, tensorHeader('listed', BFLOAT16, []), integerField(5, 0xc000)));
    writer.node('Mul', [writer.node('Add', ['x', 'raw']), 'listed'], {}, 'y');
    expect(await runTensel({ bytes: writer.bytes(), inputs: { x: vector(1, 2) } }, backend)).toEqual({
      y: vector(-5, 16),
    });
  });
});
