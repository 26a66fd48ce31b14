// An output that nothing reads never refuses a model.
import { backends } from '@tensel/testing/backends';
import { runOnnxRuntime } from '@tensel/testing/onnx-cases';
import { OnnxWriter } from '@tensel/testing/onnx-writer';
import { describe, expect, test } from 'vitest';
import { readOnnx } from '../src/index.ts';
import { expectOutputsOn, seeded, vector } from './helpers.ts';

const { floats } = seeded(9);
const inputs = { x: floats([2, 3, 4]) };
const SKIP_NORM = 'com.microsoft.SkipLayerNormalization';

function skipNorm(writer, outputs = ['y', 'mean', 'spread', 'sum']) {
  writer.nodeWith(SKIP_NORM, ['x', 'x', writer.floats([1, 2, 3, 4])], outputs);
  return writer;
}

function modelOf(build, opset = 17) {
  const writer = new OnnxWriter(opset);
  writer.input('x', 'float32', inputs.x.shape);
  build(writer);
  return { bytes: writer.output('y').bytes(), inputs };
}

const models = {
  'outputs without names': modelOf((writer) => skipNorm(writer, ['y', '', '', 'sum'])),
  'outputs with names': modelOf(skipNorm),
  'an output that only an idle node reads': modelOf((writer) => skipNorm(writer).node('Neg', ['mean'])),
  'outputs in a branch': modelOf((writer) => {
    const [whenTrue, whenFalse] = [new OnnxWriter(), new OnnxWriter()];
    skipNorm(whenTrue, ['normed', 'mean']).output('normed');
    whenFalse.output(whenFalse.node('Neg', ['x']));
    const condition = writer.weight({ dtype: 'bool', shape: [], data: Uint8Array.of(1) });
    writer.node('If', [condition], { then_branch: whenTrue, else_branch: whenFalse }, 'y');
  }),
  'outputs that ask an old BatchNormalization for training': modelOf((writer) => {
    const parameters = [1, 2, 3, 4].map((first) => writer.floats([first, 2, 0.5]));
    writer.nodeWith('BatchNormalization', ['x', ...parameters], ['y', 'mean', 'var', 'savedMean', 'savedVar']);
  }, 9),
};

describe.each(backends)('on %s', (backend) => {
  test.each(Object.entries(models))('%s', async (_name, model) => {
    const [expected] = await runOnnxRuntime(model.bytes, inputs);
    await expectOutputsOn(backend, model, expected);
  });

  test("a function's output, with the nodes that only it needs", async () => {
    const [body, writer] = [new OnnxWriter(), new OnnxWriter()];
    body.node('com.example.Unknown', ['a'], {}, 'first');
    body.node('Neg', ['a'], {}, 'second');
    writer.define('local.Pair', ['a'], ['first', 'second'], body);
    writer.nodeWith('local.Pair', [writer.input('x', 'float32')], ['idle', 'y']);
    const model = { bytes: writer.output('y').bytes(), inputs: { x: vector(1, -2) } };
    await expectOutputsOn(backend, model, { y: vector(-1, 2) });
  });
});

test('an output is refused only once it is needed', async () => {
  const { bytes } = modelOf((writer) => skipNorm(writer).output(writer.node('Neg', ['mean'])));
  await expect(readOnnx(bytes)).rejects.toMatchObject({ code: 'unsupported', missing: [`${SKIP_NORM} with output 1`] });
  const { outputs } = await readOnnx(bytes, { outputs: ['y', 'sum'] });
  expect(outputs.map(({ name }) => name)).toEqual(['y', 'sum']);
});
