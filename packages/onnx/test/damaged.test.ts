import { TenselError } from '@tensel/ops';
import { modelOf, readConformanceCases } from '@tensel/testing/conformance';
import { hasTestData } from '@tensel/testing/data';
import { loadOn, oneNode, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { messageField, OnnxWriter, tensorHeader } from '@tensel/testing/onnx-writer';
import { transformerEncoder } from '@tensel/testing/seeded-models';
import { expect, test } from 'vitest';
import { readOnnx } from '../src/index.ts';
import { list, scalar, seeded, vector, weight } from './helpers.ts';

const { floats } = seeded(6);
const encoder = transformerEncoder({ layers: 1, width: 2, heads: 2, vocabulary: 3, tokens: 3 });
const failure = (code, text) => ({ name: 'TenselError', code, message: expect.stringMatching(text) });

function written(write) {
  const writer = new OnnxWriter();
  writer.input('x', 'float32');
  write(writer);
  return writer.output('y').bytes();
}

const withWeight = (shape, length) =>
  written((writer) =>
    writer.add(messageField(5, tensorHeader('y', 1, shape), messageField(9, [new Uint8Array(length)]))),
  );

function nested(depth) {
  let inner = new OnnxWriter().output('x');
  for (let level = 1; level < depth; level++) {
    const outer = new OnnxWriter();
    inner = outer.output(outer.node('If', ['x'], { then_branch: inner, else_branch: new OnnxWriter().output('x') }));
  }
  return written((writer) =>
    writer.node('If', ['x'], { then_branch: inner, else_branch: new OnnxWriter().output('x') }, 'y'),
  );
}

/** Functions that each call the next one `calls` times. The last calls `last`. */
const calling = (levels, calls, last) =>
  written((writer) => {
    for (let level = 0; level < levels; level++) {
      const body = new OnnxWriter();
      const callee = level + 1 < levels ? `local.F${level + 1}` : last;
      for (let call = 0; call < calls; call++) body.node(callee, [`t${call}`], {}, `t${call + 1}`);
      writer.define(`local.F${level}`, ['t0'], [`t${calls}`], body);
    }
    writer.node('local.F0', ['x'], {}, 'y');
  });

function manyNodes(count) {
  // Each is an empty node: the field's tag, and a length of 0.
  return written((writer) => writer.add([new Uint8Array(2 * count).map((_, at) => (at % 2 ? 0 : 0x0a))]));
}

const inserting = (count, positionIn) =>
  written((writer) => {
    const position = positionIn(writer);
    let sequence = writer.node('SequenceEmpty', []);
    for (let iteration = 0; iteration < count; iteration++)
      sequence = writer.node('SequenceInsert', [sequence, 'x', position]);
    writer.node('SequenceLength', [sequence], {}, 'y');
  });

const loop = (writer) => ['a', 'y'].map((name, at, names) => writer.node('Neg', [names[1 - at]], {}, name));

test.each([
  ['a cycle', () => written(loop), 'invalid-model', /cycle through node "\/[ay]"/],
  ['a node that feeds itself', () => written((w) => w.node('Neg', ['y'], {}, 'y')), 'invalid-model', /cycle/],
  [
    'an unknown tensor',
    () => written((w) => w.node('Neg', ['z'], {}, 'y')),
    'invalid-model',
    /\(Neg\): nothing makes "z"/,
  ],
  [
    'two makers',
    () => written((w) => [0, 1].map(() => w.node('Neg', ['x'], {}, 'y'))),
    'invalid-model',
    /two nodes make/,
  ],
  [
    'a missing input',
    () => written((w) => w.node('Conv', ['x'], {}, 'y')),
    'invalid-model',
    /\(Conv\): input 1 is missing/,
  ],
  [
    'no input',
    () => written((w) => w.node('Cast', [], { to: 1 }, 'y')),
    'invalid-model',
    /\(Cast\): its inputs do not fit/,
  ],
  [
    'a missing attribute',
    () => written((w) => w.node('MaxPool', ['x'], {}, 'y')),
    'invalid-model',
    /kernel_shape is missing/,
  ],
  [
    'an attribute of the wrong kind',
    () => written((w) => w.node('Softmax', ['x'], { axis: 'last' }, 'y')),
    'invalid-model',
    /axis/,
  ],
  ['short weights', () => withWeight([2, 3], 20), 'invalid-model', /"y" has 5 values.*\[2, 3\]/],
  ['a huge declared size', () => withWeight([2 ** 40, 2 ** 40], 4), 'invalid-model', /"y" has 1 values/],
  ['a negative size', () => withWeight([-1, -1], 4), 'invalid-model', /\[-1, -1\]/],
  ['a huge empty tensor', () => withWeight([0, 2 ** 40], 0), 'limit', /past the limit/],
  ['too many axes', () => withWeight(new Array(65).fill(1), 4), 'limit', /65 axes/],
  ['too many nodes', () => manyNodes(100_001), 'limit', /100000 nodes/],
  ['too deep subgraphs', () => nested(33), 'limit', /32 deep/],
  ['a function that calls itself', () => calling(1, 1, 'local.F0'), 'limit', /32 deep/],
  [
    'sequences that fill the memory',
    () => inserting(15_000, (w) => w.weight(tensor('int64', [], [0]))),
    'limit',
    /100000 nodes/,
  ],
  ['functions that multiply', () => calling(30, 2, 'Identity'), 'limit', /100000 nodes/],
])('%s is refused at load', (_name, make, code, text) =>
  expect(readOnnx(make())).rejects.toMatchObject(failure(code, text)),
);

test('subgraphs as deep as the limit run', async () => {
  expect(await runTensel({ bytes: nested(32), inputs: { x: vector(5) } }, 'reference')).toEqual({ y: vector(5) });
});

test('appending to a sequence copies nothing, and leaves the shorter one as it was', async () => {
  const inputs = { x: vector(5) };
  const long = inserting(15_000, () => '');
  expect(await runTensel({ bytes: long, inputs }, 'reference')).toEqual({ y: tensor('int64', [], [15_000]) });
  const forked = written((writer) => {
    const start = writer.node('SequenceConstruct', ['x']);
    const forks = [1, 2].map((value) => writer.node('SequenceInsert', [start, writer.floats([value])]));
    const parts = [...forks, start].map((sequence) => writer.node('ConcatFromSequence', [sequence], { axis: 0 }));
    writer.node('Concat', parts, { axis: 0 }, 'y');
  });
  expect(await runTensel({ bytes: forked, inputs }, 'reference')).toEqual({ y: vector(5, 1, 5, 2, 5) });
});

const huge = 2 ** 40;
test.each([
  ['ConstantOfShape', [list('int64', [huge])], {}, 'limit'],
  ['Range', [0, huge, 1].map((value) => scalar('float32', value)), {}, 'limit'],
  ['Tile', [vector(1, 2), list('int64', [huge])], {}, 'limit'],
  ['Pad', [vector(1, 2), list('int64', [huge, 0])], { mode: 'reflect' }, 'limit'],
  ['Resize', [vector(1, 2), undefined, list('float32', [huge])], {}, 'limit'],
  ['RoiAlign', [floats([1, 1, 2, 2]), tensor('float32', [1, 4], [0, 0, huge, huge]), list('int64', [0])], {}, 'limit'],
  ['RNN', [floats([200_000, 0, 1]), weight(floats([1, 1, 1])), weight(floats([1, 1, 1]))], {}, 'limit'],
  ['ConvTranspose', [floats([1, 1, 2, 2]), weight(floats([1, 1, 1, 1]))], { strides: [9000, 9000] }, 'limit'],
  ['MaxPool', [floats([1, 1, 2])], { kernel_shape: [huge], auto_pad: 'SAME_UPPER' }, 'limit'],
  ['AffineGrid', [floats([1, 2, 3]), list('int64', [1, 1, 2 ** 27, 2 ** 27])], {}, 'limit'],
  ['Gather', [vector(1, 2), tensor('int64', [2], [0, 2 ** 32])], {}, 'invalid-input'],
  ['ScatterND', [vector(1, 2), tensor('int64', [1, 1], [-3]), vector(0)], {}, 'invalid-input'],
])('%s with a wild size or index fails, and names its node', (operator, operands, attributes, code) =>
  expect(runTensel(oneNode(operator, operands, attributes), 'cpu')).rejects.toMatchObject(
    failure(code, `\\(${operator}\\)`),
  ),
);

test('a file that is cut anywhere is refused', async () => {
  const { bytes } = oneNode('Conv', [floats([1, 1, 3]), weight(floats([2, 1, 2]))], { pads: [1, 1] });
  for (let length = 0; length < bytes.length; length++) {
    await expect(readOnnx(bytes.subarray(0, length))).rejects.toMatchObject(failure('invalid-model', /ONNX file/));
  }
});

test('a mutated file runs, or fails with a TenselError', { timeout: 0 }, async () => {
  const { random } = seeded(7);
  const below = (count) => Math.floor(random() * count);
  const cases = hasTestData ? readConformanceCases('onnx').filter(({ model }) => model.length < 3000) : [];
  const outcomes = new Set();
  for (let iteration = 0; iteration < Number(process.env.TENSEL_TEST_RUNS ?? 600); iteration++) {
    const { bytes, inputs } = iteration % 8 === 0 || !hasTestData ? encoder : modelOf(cases[below(cases.length)]);
    const mutated = bytes.slice();
    for (let count = 1 + below(2); count > 0; count--) {
      const place = below(mutated.length);
      mutated[place] = [below(256), mutated[place] ^ (1 << below(8)), below(4), 127][below(4)];
    }
    try {
      const model = await loadOn('reference', mutated);
      await model.run(inputs, { signal: AbortSignal.timeout(2000) });
      outcomes.add('ran');
    } catch (error) {
      // A mutated loop may well be endless.
      if (error.name !== 'TimeoutError') expect(error, `iteration ${iteration}`).toBeInstanceOf(TenselError);
      outcomes.add(error.code);
    }
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(['ran', 'invalid-model', 'unsupported', 'invalid-input']));
});
