// Sequences and optionals whose contents only a run tells.
import { readOnnx } from '@tensel/onnx';
import { backends } from '@tensel/testing/backends';
import { loadOn, runOnnxRuntime, tensor } from '@tensel/testing/onnx-cases';
import { integerField, messageField, OnnxWriter, stringField } from '@tensel/testing/onnx-writer';
import { describe, expect, test } from 'vitest';
import { vector } from './helpers.ts';

const FLOATS = messageField(1, integerField(1, 1));
const sequenceOf = (type) => messageField(4, messageField(1, type));
const optionalOf = (type) => messageField(9, messageField(1, type));

const x = tensor('float32', [2, 3], [1, 2, 3, 4, 5, 6]);
const truth = (value) => tensor('bool', [], [value]);
const at = (writer, position) => writer.integers([position], []);

/** A subgraph whose outputs have no declared types. */
function subgraph(build) {
  const body = new OnnxWriter(18);
  for (const name of [build(body)].flat()) body.add(messageField(12, stringField(1, name)));
  return body;
}

function start() {
  const writer = new OnnxWriter(18);
  writer.input('x', 'float32', [2, 3]);
  writer.input('flag', 'bool', []);
  return writer;
}

const choose = (writer, whenTrue, whenFalse, condition = 'flag') =>
  writer.node('If', [condition], { then_branch: subgraph(whenTrue), else_branch: subgraph(whenFalse) });

function giveEnds(writer, sequence) {
  writer.output(writer.node('SequenceLength', [sequence]), 'int64');
  for (const position of [0, -1]) writer.output(writer.node('SequenceAt', [sequence, at(writer, position)]));
}

async function expectRunsAsOnnxRuntime(writer, runs = [0, 1].map((flag) => ({ x, flag: truth(flag) }))) {
  const expected = await runOnnxRuntime(writer.bytes(), ...runs);
  for (const backend of backends) {
    await using model = await loadOn(backend, writer.bytes());
    for (const [index, inputs] of runs.entries()) expect(await model.run(inputs), backend).toEqual(expected[index]);
  }
}

const listing =
  (...operators) =>
  (body) =>
    body.node(
      'SequenceConstruct',
      operators.map((operator) => body.node(operator, ['x'])),
    );
const scalarAndMatrix = (body) =>
  body.node('SequenceConstruct', [body.node('ReduceSum', ['x'], { keepdims: 0 }), body.node('Neg', ['x'])]);
const columns = (body) => body.node('SplitToSequence', ['x', at(body, 2)], { axis: 1 });

describe('a sequence passes through If', () => {
  test.each([
    ['as lists of one length', listing('Neg', 'Transpose'), scalarAndMatrix],
    ['as lists of two lengths and several ranks', listing('Transpose'), scalarAndMatrix],
    ['as a split or a list', columns, listing('Neg')],
    ['from a branch within a branch', (body) => choose(body, columns, scalarAndMatrix), listing('Neg')],
  ])('%s', (_name, ...sides) => {
    const writer = start();
    giveEnds(writer, choose(writer, ...sides));
    return expectRunsAsOnnxRuntime(writer);
  });

  test('and is then changed and joined', () => {
    const writer = start();
    const empty = writer.node('SequenceEmpty', []);
    const grown = choose(
      writer,
      (body) => body.node('SequenceInsert', [empty, 'x']),
      (body) => body.node('Identity', [empty]),
    );
    const two = writer.node('SequenceInsert', [
      writer.node('SequenceInsert', [grown, writer.floats([7, 8], [2, 1])]),
      writer.floats([0, 9], [2, 1]),
      at(writer, -1),
    ]);
    for (const sequence of [
      two,
      writer.node('SequenceErase', [two]),
      writer.node('SequenceErase', [two, at(writer, 0)]),
    ])
      writer.output(writer.node('ConcatFromSequence', [sequence], { axis: 1 }));
    return expectRunsAsOnnxRuntime(writer);
  });
});

test('a run gives the position in a list, which is checked', async () => {
  const writer = new OnnxWriter();
  const list = writer.node('SequenceConstruct', [writer.floats([1]), writer.floats([2, 3])]);
  writer.output(writer.node('SequenceAt', [list, writer.input('place', 'int32', [])]));
  const [bad, ...runs] = [2, 0, 1, -2].map((place) => ({ place: tensor('int32', [], [place]) }));
  await expectRunsAsOnnxRuntime(writer, runs);
  await using model = await loadOn('reference', writer.bytes());
  await expect(model.run(bad)).rejects.toMatchObject({
    code: 'invalid-input',
    message: expect.stringMatching(/SequenceAt.*index 2/),
  });
});

describe('a loop carries a sequence', () => {
  const item = (body) => body.node('Mul', ['x', body.node('Cast', ['iteration'], { to: 1 })]);
  const append = (body, list = 'list') => body.node('SequenceInsert', [list, item(body)]);
  const last = (body) => body.node('SequenceAt', ['list', at(body, -1)]);

  function looping(grow) {
    const writer = start();
    const body = subgraph((each) => {
      each.input('iteration', 'int64', []);
      each.input('go', 'bool', []);
      each.add(messageField(11, stringField(1, 'list')));
      return [each.node('Identity', ['go']), grow(each)];
    });
    const operands = [writer.input('count', 'int64', []), writer.weight(truth(1)), listing('Neg')(writer)];
    const result = writer.node('Loop', operands, { body });
    return writer.output(writer.node('ConcatFromSequence', [result], { axis: 0, new_axis: 1 }));
  }

  test.each([
    ['that only grows', append],
    ['that grows by two', (body) => append(body, append(body))],
    ['that grows at its front', (body) => body.node('SequenceInsert', ['list', item(body), at(body, 0)])],
    ['that is replaced', (body) => body.node('SequenceConstruct', [item(body)])],
    ['that is read', (body) => body.node('SequenceInsert', ['list', body.node('Add', [last(body), 'x'])])],
    ['that grows in a branch', (body) => choose(body, append, (side) => side.node('Identity', ['list']))],
  ])('%s', (_name, grow) => {
    const runs = [0, 2].map((count) => ({ x, flag: truth(1), count: tensor('int64', [], [count]) }));
    return expectRunsAsOnnxRuntime(looping(grow), runs);
  });

  test('but not one that only grows, which would be copied in every iteration', async () => {
    const { nodes } = await readOnnx(looping((body) => body.node('Identity', [append(body)])).bytes());
    expect(nodes.find(({ operator }) => operator === 'loop').attributes.body.inputs).toHaveLength(2);
  });
});

describe('an optional', () => {
  function valueOr(writer, optional, unwrap = (_body, value) => value) {
    const taking = (body) => unwrap(body, body.node('OptionalGetElement', [optional]));
    const has = writer.node('OptionalHasElement', [optional]);
    writer.output(has, 'bool').output(choose(writer, taking, (body) => body.node('Neg', ['x']), has));
  }
  const nothing = (type) => (body) => body.node('Optional', [], { type: { type } });

  test('tensor passes through If', () => {
    const writer = start();
    valueOr(
      writer,
      choose(writer, (body) => body.node('Optional', ['x']), nothing(FLOATS)),
    );
    return expectRunsAsOnnxRuntime(writer);
  });

  test('sequence passes through If', () => {
    const writer = start();
    const optional = choose(writer, (body) => body.node('Optional', [columns(body)]), nothing(sequenceOf(FLOATS)));
    valueOr(writer, optional, (body, sequence) => body.node('SequenceAt', [sequence, at(body, 1)]));
    return expectRunsAsOnnxRuntime(writer);
  });

  test('that is a plain tensor is there, and one that is left out is not', () => {
    const writer = start();
    for (const inputs of [['x'], []]) writer.output(writer.node('OptionalHasElement', inputs), 'bool');
    return expectRunsAsOnnxRuntime(writer.output(writer.node('OptionalGetElement', ['x'])));
  });

  function withInput() {
    const writer = new OnnxWriter(18);
    writer.input('x', 'float32', [1]);
    const type = messageField(1, integerField(1, 1), messageField(2, messageField(1, stringField(2, 'length'))));
    writer.add(messageField(11, stringField(1, 'extra'), messageField(2, optionalOf(type))));
    return writer;
  }

  test.each(backends)('input may be left out on %s', async (backend) => {
    const writer = withInput();
    valueOr(writer, 'extra');
    await using model = await loadOn(backend, writer.bytes());
    expect(model.inputs[1]).toMatchObject({ name: 'extra', dtype: 'float32', shape: [null] });
    const resultsFor = async (more) => Object.values(await model.run({ x: vector(3), ...more }));
    expect(await resultsFor({})).toEqual([truth(0), vector(-3)]);
    expect(await resultsFor({ extra: vector(5, 6) })).toEqual([truth(1), vector(5, 6)]);
    expect(await resultsFor({ extra: vector() })).toEqual([truth(1), vector()]);
  });

  test('without a value cannot be read', async () => {
    const writer = withInput();
    await using model = await loadOn('reference', writer.output(writer.node('OptionalGetElement', ['extra'])).bytes());
    await expect(model.run({})).rejects.toThrow(/OptionalGetElement.*holds no value/);
  });
});
