// What is worked out of shapes at load has to be what a run gives: `shape` of every tensor is held to that tensor.
import { Graph } from '@tensel/graph/internal';
import { readOnnx } from '@tensel/onnx';
import { modelOf, readConformanceCases } from '@tensel/testing/conformance';
import { hasTestData } from '@tensel/testing/data';
import { randomCase } from '@tensel/testing/random-graphs';
import { expect, test } from 'vitest';
import { load } from '../src/index.ts';
import { Export } from './transformers.ts';

const port = (name, ref) => ({ name, dtype: ref.dtype, shape: null, ref });

async function expectTrueShapes({ inputs, nodes }, runs) {
  const tensors = nodes.flatMap(({ outputs }) => outputs);
  const origin = { name: '', operator: 'Shape' };
  const shapes = tensors.map((ref) => ({
    operator: 'shape',
    inputs: [ref],
    outputs: [{ dtype: 'int64' }],
    attributes: {},
    origin,
  }));
  const outputs = tensors.flatMap((ref, index) => [
    port(`tensor ${index}`, ref),
    port(`shape ${index}`, shapes[index].outputs[0]),
  ]);
  await using model = await load(new Graph(inputs, outputs, [...nodes, ...shapes]), { backend: 'reference' });
  const operators = nodes.flatMap(({ operator, outputs: own }) => own.map(() => operator));
  for (const given of runs) {
    const results = await model.run(given);
    const listed = (shapeAt) => operators.map((operator, index) => `${index} ${operator} [${shapeAt(index)}]`);
    expect(listed((index) => results[`shape ${index}`].data)).toEqual(
      listed((index) => results[`tensor ${index}`].shape),
    );
  }
}

test.each(Array.from({ length: 60 }, (_, index) => 2001 + index))('in the random graph of seed %i', async (seed) => {
  const { graph, runs } = await randomCase(seed);
  await expectTrueShapes(
    graph,
    runs.slice(0, 4).map(({ inputs }) => inputs),
  );
});

test('in ranges and slices between sizes', async () => {
  const net = new Export();
  const x = net.builder.input('x', 'float32', [null, null]);
  const [rows, columns] = [0, 1].map((axis) => net.sizeOf(x, axis));
  const results = [
    net.count([0], rows),
    net.count(rows, net.add(rows, columns)),
    net.count(rows, net.sub(rows, columns)),
    net.count(rows, columns),
    ...[rows, columns].flatMap((end) => [0, 1].map((start) => net.slice(x, [start], end, [1]))),
  ];
  const runs = [0, 2, 5].map((size) => ({ x: { shape: [3, size], data: new Float32Array(3 * size) } }));
  await expectTrueShapes(net.builder.build({ ...results }), runs);
});

test.runIf(hasTestData)("in ONNX's backend tests, with their sizes stated and with them open", async () => {
  let checked = 0;
  for (const each of readConformanceCases('onnx').filter(
    ({ tier, name }) => tier === 'core' && !name.includes('expanded'),
  )) {
    const { bytes, inputs } = modelOf(each);
    const graph = await readOnnx(bytes);
    const open = graph.inputs.map((input) => ({ ...input, resizable: checked % 2 === 0 }));
    await expectTrueShapes({ ...graph, inputs: open }, [inputs]).catch((error) =>
      expect.fail(`${each.name}: ${error.message}`),
    );
    checked++;
  }
  expect(checked).toBeGreaterThan(800);
});
