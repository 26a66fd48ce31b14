// The ways in which an ONNX file can hold its graph and its weights.
import { toHalves } from '@tensel/formats';
import { backends } from '@tensel/testing/backends';
import { loadOn, oneNode, runTensel, tensor } from '@tensel/testing/onnx-cases';
import {
  encodeTensor,
  floatField,
  integerField,
  messageField,
  OnnxWriter,
  onnxTypes,
  stringField,
  tensorHeader,
} from '@tensel/testing/onnx-writer';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { readOnnx } from '../src/index.ts';
import { expectOutputs, expectSameAsOnnxRuntime, seeded, vector, weight } from './helpers.ts';

const { floats } = seeded(5);
const bytesOf = ({ data }) => new Uint8Array(data.buffer);

/** A model whose output `w` is a tensor with these fields. */
function stored(dtype, ...fields) {
  const writer = new OnnxWriter();
  writer.add(messageField(5, tensorHeader('w', onnxTypes[dtype], [2]), ...fields));
  return { bytes: writer.output('w', dtype).bytes(), inputs: {} };
}

describe('stored values', () => {
  test.each([
    ['int8', 5, [-128, 127]],
    ['uint16', 5, [0, 65535]],
    ['int32', 5, [-(2 ** 31), 7]],
    ['bool', 5, [1, 0]],
    ['float16', 5, [0x3c00, 0xc000]],
    ['int64', 7, [-(2n ** 63n), 2n ** 53n + 1n]],
    ['uint32', 11, [2 ** 32 - 1, 1]],
    ['uint64', 11, [2n ** 64n - 1n, 1n]],
  ])('%s as varints', (dtype, field, values) =>
    expectOutputs(stored(dtype, ...values.map((value) => integerField(field, value))), {
      w: tensor(dtype, [2], values),
    }),
  );

  test('floats, packed and one by one', async () => {
    const w = vector(1.5, -2);
    await expectOutputs(stored('float32', messageField(4, [bytesOf(w)])), { w });
    await expectOutputs(stored('float32', floatField(4, 1.5), floatField(4, -2)), { w });
    const doubles = tensor('float64', [2], [0.1, 1e300]);
    await expectOutputs(stored('float64', messageField(10, [bytesOf(doubles)])), { w: doubles });
  });

  test.each([
    ['places', tensor('int64', [2], [1, 5])],
    ['coordinates', tensor('int64', [2, 2], [0, 1, 1, 2])],
  ])('a sparse tensor by %s', (_kind, indices) => {
    const writer = new OnnxWriter();
    const parts = [messageField(1, encodeTensor('w', vector(7, 8))), messageField(2, encodeTensor('', indices))];
    writer.add(messageField(15, ...parts, integerField(3, 2), integerField(3, 3)));
    const w = tensor('float32', [2, 3], [0, 7, 0, 0, 0, 8]);
    return expectOutputs({ bytes: writer.output('w').bytes(), inputs: {} }, { w });
  });

  test('weights are read at any alignment, and in place where they are aligned', async () => {
    const w = vector(1.5, -2);
    const { bytes } = stored('float32', messageField(9, [bytesOf(w)]));
    let inPlace = 0;
    for (let offset = 0; offset < 4; offset++) {
      const file = Buffer.alloc(offset + bytes.length).subarray(offset);
      file.set(bytes);
      const { data } = (await readOnnx(file)).outputs[0].ref.constant;
      expect([...data]).toEqual([1.5, -2]);
      if (data.buffer === file.buffer) inPlace++;
    }
    expect(inPlace).toBe(1);
  });

  test.each([4, 9])('weights in field %i move into line only in bytes that the reader owns', async (field) => {
    const names = ['a', 'bb', 'ccc', 'dddd', 'eeeee', 'short'];
    const weights = names.map((name) => floats([name === 'short' ? 31 : 32]));
    const writer = new OnnxWriter();
    names.forEach((name, index) => {
      const { shape } = weights[index];
      writer.add(messageField(5, tensorHeader(name, 1, shape), messageField(field, [bytesOf(weights[index])])));
      writer.output(name);
    });
    const bytes = writer.bytes();
    for (let offset = 0; offset < 4; offset++) {
      const file = Buffer.alloc(offset + bytes.length).subarray(offset);
      file.set(bytes);
      await readOnnx(file);
      expect(file.equals(bytes)).toBe(true);
      const arrays = (await readOnnx(file, { ownsBytes: true })).outputs.map(({ ref }) => ref.constant.data);
      expect(arrays).toEqual(weights.map(({ data }) => data));
      expect(arrays.slice(0, -1).every(({ buffer }) => buffer === file.buffer)).toBe(true);
    }
  });
});

describe('external data', () => {
  const writer = new OnnxWriter();
  const external = (name, entries) => {
    const pairs = Object.entries(entries).map(([key, value]) =>
      messageField(13, stringField(1, key), stringField(2, value)),
    );
    writer.add(messageField(5, tensorHeader(name, 1, [2]), ...pairs, integerField(14, 1)));
    return name;
  };
  writer.node(
    'Add',
    [external('a', { location: 'one' }), external('b', { location: 'one', offset: '9', length: '8' })],
    {},
    'sum',
  );
  writer.output(writer.node('Mul', ['sum', external('c', { location: 'data/two' })], {}, 'y'));
  const model = { bytes: writer.bytes(), inputs: {} };
  const one = Uint8Array.of(...bytesOf(vector(1, 2)), 0, ...bytesOf(vector(10, 20)));

  test('lies at any offset, in several files', () => {
    const externalData = { one, 'data/two': bytesOf(vector(2, 3)) };
    return expectOutputs(model, { y: vector(22, 66) }, undefined, { externalData });
  });

  test('is fetched once, and only if the outputs need it', async () => {
    const asked = [];
    await readOnnx(model.bytes, { outputs: ['sum'], readExternal: async (path) => asked.push(path) && one });
    expect(asked).toEqual(['one']);
  });

  test('that is short or out of reach is named', async () => {
    await expect(readOnnx(model.bytes, { readExternal: async () => one.subarray(0, 12) })).rejects.toMatchObject({
      code: 'invalid-model',
      message: expect.stringContaining('"b" lies at bytes 9 to 17 of "one", which has 12'),
    });
    await expect(readOnnx(model.bytes)).rejects.toMatchObject({
      code: 'io',
      message: expect.stringContaining('"one"'),
    });
  });
});

describe('inputs and outputs', () => {
  const writer = new OnnxWriter();
  writer.input('x', 'float32', ['batch', -1, 2]);
  writer.input('later', 'bool');
  writer.input(writer.weight(vector(1, 2), 'w'), 'float32', [2]);
  writer.node('Add', ['x', 'w'], {}, '7');
  writer.output(writer.node('com.example.Unknown', ['7', 'later'], {}, 'y'));
  const inputs = { x: tensor('float32', [1, 1, 2], [10, 20]) };

  test('any tensor can be an output, and only what it needs is read', async () => {
    const model = await loadOn('reference', writer.bytes(), { outputs: ['w', '7', 'x'] });
    expect(model.outputs.map(({ name }) => name)).toEqual(['w', '7', 'x']);
    expect(model.inputs).toMatchObject([
      { name: 'x', dtype: 'float32', shape: [null, null, 2] },
      { name: 'later', dtype: 'bool', shape: null },
    ]);
    expect(await model.run(inputs)).toEqual({
      w: vector(1, 2),
      7: tensor('float32', [1, 1, 2], [11, 22]),
      x: inputs.x,
    });
  });

  test('an unknown output is named', () =>
    expect(readOnnx(writer.bytes(), { outputs: ['z'] })).rejects.toMatchObject({
      code: 'invalid-input',
      message: 'the model has no tensor "z"',
    }));
});

test('all that is missing is listed at once, also from subgraphs', async () => {
  const branch = (operator) => {
    const body = new OnnxWriter();
    return body.output(body.node(operator, ['x']));
  };
  const writer = new OnnxWriter();
  const first = writer.node('com.example.First', [writer.input('x', 'float32')]);
  const chosen = writer.node('If', [first], { then_branch: branch('BitCast'), else_branch: branch('toString') });
  const padded = writer.node('Pad', [chosen, writer.integers([1, 1])], { mode: 'spiral' });
  writer.output(writer.node('Cast', [writer.node('Relu', [padded], { slope: 2 })], { to: 14 }));
  await expect(readOnnx(writer.bytes())).rejects.toMatchObject({
    code: 'unsupported',
    missing: [
      'BitCast',
      'Pad with mode "spiral"',
      'Relu with the attribute slope',
      'com.example.First',
      'the element type complex64',
      'toString',
    ],
  });
});

test('functions of the model nest, pass attributes on, and have defaults and optional inputs', () => {
  const [inner, outer, writer] = [0, 1, 2].map(() => new OnnxWriter());
  inner.node('Clip', [inner.node('LeakyRelu', ['x'], { alpha: { reference: 'slope' } }), '', 'top'], {}, 'y');
  const once = outer.node('local.Inner', ['x', 'top'], { slope: { reference: 'steepness' } });
  outer.node('local.Inner', [once], {}, 'y');
  writer.define('local.Inner', ['x', 'top'], ['y'], inner, { slope: 0.5 });
  writer.define('local.Outer', ['x', 'top'], ['y'], outer);
  writer.node('local.Outer', [writer.input('x', 'float32'), writer.floats([3], [])], { steepness: 0.25 }, 'y');
  return expectOutputs(
    { bytes: writer.output('y').bytes(), inputs: { x: vector(-16, 2, 9) } },
    { y: vector(-2, 2, 3) },
  );
});

test('a float16 model', () => {
  const halves = ({ shape, data }) => ({ dtype: 'float16', shape, data: toHalves(data) });
  const operands = [
    halves(floats([1, 3, 6, 5])),
    weight(halves(floats([4, 3, 3, 3], 0.2))),
    weight(halves(floats([4]))),
  ];
  return expectSameAsOnnxRuntime(oneNode('Conv', operands, {}, { outputs: ['float16'] }));
});

describe('control flow', () => {
  test('a loop that ends by its condition, with a branch that uses tensors from two levels out', () => {
    const [grow, shrink, body, writer] = [0, 1, 2, 3].map(() => new OnnxWriter());
    grow.output(grow.node('Concat', ['state', 'x'], { axis: 0 }));
    shrink.output(shrink.node('Neg', ['state']));
    const iteration = body.input('iteration', 'int64', []);
    body.input('on', 'bool', []);
    body.input('state', 'float32');
    const isOdd = body.node('Cast', [body.node('Mod', [iteration, body.integers([2], [])])], { to: 9 });
    const next = body.node('If', [isOdd], { then_branch: grow, else_branch: shrink });
    body.output(body.node('Less', [body.node('Size', [next]), body.integers([7], [])]), 'bool');
    body.output(next).output(body.node('ReduceSum', [next]));
    const start = ['', writer.weight(tensor('bool', [], [1])), writer.input('x', 'float32')];
    for (const name of writer.nodeWith('Loop', start, ['last', 'sums'], { body })) writer.output(name);
    return expectSameAsOnnxRuntime({ bytes: writer.bytes(), inputs: { x: vector(1, 2) } });
  });

  test('Scan along other axes and backwards', () => {
    const [body, writer] = [0, 1].map(() => new OnnxWriter());
    const [state, a, b] = ['state', 'a', 'b'].map((name) => body.input(name, 'float32', [3]));
    const next = body.node('Add', [body.node('Mul', [state, a]), b]);
    body.output(next).output(body.node('Neg', [next]));
    const inputs = { start: floats([3]), first: floats([3, 4]), second: floats([4, 3]) };
    const attributes = {
      scan_input_axes: [-1, 0],
      scan_input_directions: [1, 0],
      scan_output_axes: [1],
      scan_output_directions: [1],
    };
    const names = Object.keys(inputs).map((name) => writer.input(name, 'float32', inputs[name].shape));
    for (const name of writer.nodeWith('Scan', names, ['last', 'all'], { body, num_scan_inputs: 2, ...attributes }))
      writer.output(name);
    return expectSameAsOnnxRuntime({ bytes: writer.bytes(), inputs });
  });
});

describe('sequences', () => {
  test.each([
    ['no sizes', () => [], { keepdims: 0 }],
    ['one size', (writer) => [writer.integers([3], [])]],
    ['listed sizes', (writer) => [writer.integers([1, 4, 2])]],
  ])('the parts of a split with %s', (_kind, sizes, attributes) => {
    const writer = new OnnxWriter();
    const parts = writer.node('SplitToSequence', [writer.input('x', 'float32'), ...sizes(writer)], {
      axis: 1,
      ...attributes,
    });
    for (const position of [1, -1]) writer.output(writer.node('SequenceAt', [parts, writer.integers([position], [])]));
    writer.output(writer.node('SequenceLength', [parts]), 'int64');
    return expectSameAsOnnxRuntime({ bytes: writer.bytes(), inputs: { x: floats([2, 7]) } });
  });

  test('a list that is built and stacked', () => {
    const writer = new OnnxWriter();
    const [a, b, c] = [1, 2, 3].map((value) => writer.floats([value, -value]));
    const three = writer.node('SequenceInsert', [
      writer.node('SequenceConstruct', [a, b]),
      c,
      writer.integers([-1], []),
    ]);
    const two = writer.node('SequenceErase', [three, writer.integers([0], [])]);
    writer.output(
      writer.node('ConcatFromSequence', [writer.node('SequenceInsert', [two, a])], { axis: -1, new_axis: 1 }),
    );
    return expectSameAsOnnxRuntime({ bytes: writer.bytes(), inputs: {} });
  });

  test('a sequence that leaves the model is refused', () =>
    expect(readOnnx(oneNode('SequenceConstruct', [vector(1)]).bytes)).rejects.toMatchObject({
      missing: ['an output that is a sequence'],
    }));
});

test.each(backends)('nodes in any order run on %s', async (backend) => {
  const writer = new OnnxWriter();
  writer.node('Add', ['b', 'a'], {}, 'y');
  writer.node('Mul', ['a', 'a'], {}, 'b');
  writer.node('Neg', [writer.input('x', 'float32')], {}, 'a');
  expect(await runTensel({ bytes: writer.output('y').bytes(), inputs: { x: vector(3) } }, backend)).toEqual({
    y: vector(6),
  });
});

test('a file in shared memory is read without decoding that memory, which browsers refuse', async () => {
  const { bytes } = oneNode('Neg', [vector(1)]);
  const shared = new Uint8Array(new SharedArrayBuffer(bytes.length));
  shared.set(bytes);
  const decode = vi.spyOn(TextDecoder.prototype, 'decode');
  onTestFinished(() => decode.mockRestore());
  expect((await readOnnx(shared)).outputs).toMatchObject([{ name: 'y0' }]);
  expect(new Set(decode.mock.calls.map(([view]) => view.buffer.constructor))).toEqual(new Set([ArrayBuffer]));
});
