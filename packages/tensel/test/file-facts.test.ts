import { backends } from '@tensel/testing/backends';
import { integerField, join, messageField, OnnxWriter, stringField } from '@tensel/testing/onnx-writer';
import { describe, expect, test } from 'vitest';
import { load } from '../src/index.ts';
import { failure, identityModel, vector } from './models.ts';

test("a model has its file's strings, and the names of its sizes", async () => {
  const entries = Object.entries({ names: "{0: 'käse'}", ['__proto__']: 'text' });
  const fields = entries.flatMap(([key, value]) => messageField(14, stringField(1, key), stringField(2, value)));
  await using model = await load(join([identityModel('float32', ['batch', 3]), ...fields]), { outputs: ['y'] });
  expect(Object.entries(model.metadata)).toEqual(entries);
  expect(model.inputs).toEqual([{ name: 'x', dtype: 'float32', shape: [null, 3], axes: ['batch', null] }]);
});

/** y = x * -gain + offset, where both weights are inputs too. */
function withOptionalInputs() {
  const writer = new OnnxWriter();
  const [gain, offset] = ['gain', 'offset'].map((name) =>
    writer.weight(
      { dtype: 'float32', shape: [40], data: new Float32Array(40).fill(2) },
      writer.input(name, 'float32', ['size']),
    ),
  );
  const product = writer.node('Mul', [writer.input('x', 'float32', [1]), writer.node('Neg', [gain])]);
  return writer.output(writer.node('Add', [product, offset], {}, 'y')).bytes();
}

describe.each(backends)('on %s', (backend) => {
  test('a scalar input takes a vector of one element', async () => {
    await using model = await load(identityModel('float32', []), { backend });
    expect((await model.run({ x: vector(7) })).y).toEqual({ dtype: 'float32', shape: [], data: Float32Array.of(7) });
    await expect(model.run({ x: vector(7, 8) })).rejects.toMatchObject(failure('invalid-input', /takes \[\]/));
  });

  test('a weight that is also an input takes a value for one run', async () => {
    const model = await load(withOptionalInputs(), { backend });
    const first = async (inputs) => (await model.run({ x: vector(5), ...inputs })).y.data[0];
    const gain = vector(3);
    const results = [
      first({}),
      first({ gain }),
      first({ gain, offset: vector(1) }),
      first({ offset: vector(1) }),
      first({}),
    ];
    gain.data[0] = 0;
    await expect(first({ gain: { ...gain, dtype: 'int32' } })).rejects.toMatchObject(
      failure('invalid-input', /"gain": it is int32/),
    );
    await model.dispose();
    expect(await Promise.all(results)).toEqual([-8, -13, -14, -9, -8]);
    expect(model.inputs.map(({ name }) => name)).toEqual(['x']);
  });
});

test('in a file from before such inputs, a listed weight takes no value', async () => {
  await using model = await load(join([withOptionalInputs(), ...integerField(1, 3)]));
  await expect(model.run({ x: vector(5), gain: vector(3) })).rejects.toThrow('there is no input "gain"');
});
