import { fromHalves, toHalves } from '@tensel/formats';
import { printPlan, readsOf } from '@tensel/ir/internal';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { expect, test } from 'vitest';
import { createGraph } from '../src/index.ts';
import { recordingModel } from './plans.ts';

const random = seededRandom(5);
const halves = (values, shape = [values.length]) => ({
  dtype: 'float16',
  shape,
  data: toHalves(Float32Array.from(values)),
});
const storagesOf = ({ steps }) => steps.flatMap((step) => [...readsOf(step), step.output]).map((view) => view.storage);

test.each([
  ['float16', 'f16', halves([1, 2, 3])],
  ['int8', 'i8', { shape: [3], data: Int8Array.of(1, 2, 3) }],
  ['uint8', 'u8', { shape: [3], data: Uint8Array.of(1, 2, 3) }],
])('%s inputs, weights, inner tensors and outputs are stored at their own width', async (dtype, format, x) => {
  const graph = createGraph();
  const sum = graph.apply('add', [graph.input('x', dtype), graph.constant({ ...x, dtype })]);
  const joined = graph.apply('concat', [sum, sum], { axis: 0 });
  const { model, plans } = await recordingModel(graph.build({ y: graph.apply('mul', [joined, joined]) }));
  const { data } = (await model.run({ x })).y;
  expect([...(dtype === 'float16' ? fromHalves(data) : data)]).toEqual([4, 16, 36, 4, 16, 36]);
  expect(plans[0].steps.length).toBe(4);
  expect(new Set(storagesOf(plans[0]).map((storage) => storage.format))).toEqual(new Set([format]));
});

test('a narrow constant still shows its values in the wide type', () => {
  expect(createGraph().constant(halves([1.5, -2])).constant.data).toEqual(Float32Array.of(1.5, -2));
});

test('halves do not overflow on their way through a statistic', async () => {
  const graph = createGraph();
  const x = graph.input('x', 'float16');
  const meanSquare = graph.apply('reduce', [graph.apply('mul', [x, x]), [0]], { operation: 'mean' });
  const masked = graph.apply('sub', [graph.apply('neg', [x]), 65504]);
  const { model } = await recordingModel(
    graph.build({
      normed: graph.apply('div', [x, graph.apply('sqrt', [meanSquare])]),
      soft: graph.apply('softmax', [masked], { axis: 0 }),
    }),
  );
  expect(await model.run({ x: halves([1000, 1000]) })).toEqual({ normed: halves([1, 1]), soft: halves([0.5, 0.5]) });
});

test('a plan does not depend on those that were made before it, and shares no step with them', async () => {
  const graph = createGraph();
  const mean = graph.apply('globalPool', [graph.input('x', 'float32')], { operation: 'mean' });
  const y = graph.apply('relu', [graph.apply('conv', [mean, graph.constant(seededTensor(random, [2, 3, 1, 1]))])]);
  const [used, fresh] = [await recordingModel(graph.build({ y })), await recordingModel(graph.build({ y }))];
  for (const width of [4, 5]) await used.model.run({ x: seededTensor(random, [1, 3, 2, width]) });
  await fresh.model.run({ x: seededTensor(random, [1, 3, 2, 5]) });
  expect(printPlan(used.plans[1])).toBe(printPlan(fresh.plans[0]));
  expect(used.plans[1].steps.filter((step) => used.plans[0].steps.includes(step))).toEqual([]);
});

test('what follows from the weights alone is one constant in the plans of all sizes', async () => {
  const graph = createGraph();
  const parameters = [1, 2, 3, 4].map(() => graph.constant(seededTensor(random, [3], 0.1, 1)));
  const y = graph.apply('batchNorm', [graph.input('x', 'float32'), ...parameters], { epsilon: 1e-5 });
  const { model, plans } = await recordingModel(graph.build({ y }));
  for (const width of [4, 5]) await model.run({ x: seededTensor(random, [1, 3, width]) });
  const [first, second] = plans.map((plan) => storagesOf(plan).flatMap(({ constant }) => constant ?? []));
  expect(second.map((constant) => first.indexOf(constant))).toEqual([0, 1, 2]);
});

test('a stage ends where a shape needs what it computes, and a plan is kept for the values that it read', async () => {
  const graph = createGraph();
  const shape = graph.apply('reduce', [graph.input('parts', 'int32'), [0]], { operation: 'sum' });
  const y = graph.apply('neg', [graph.apply('reshape', [graph.input('x', 'float32'), shape])]);
  const { model, plans } = await recordingModel(graph.build({ y }));
  const x = seededTensor(random, [6]);
  const shapes = [];
  for (const parts of [
    [1, 1, 1, 2],
    [2, 1, 1, 1],
    [0, 3, 2, 0],
  ]) {
    shapes.push((await model.run({ x, parts: { shape: [2, 2], data: Int32Array.from(parts) } })).y.shape);
  }
  expect(shapes.map(String)).toEqual(['2,3', '3,2', '2,3']);
  expect(plans.map(({ steps }) => steps[0].kind)).toEqual(['reduce', 'map', 'map']);
});

test('a branch whose condition follows from stated sizes is no stage of its own', async () => {
  const graph = createGraph();
  const x = graph.apply('abs', [graph.input('x', 'float32', [null, 1])]);
  const isOne = graph.apply('equal', [graph.apply('gather', [graph.apply('shape', [x]), [1]], { axis: 0 }), 1]);
  const inner = createGraph();
  const branches = {
    whenTrue: inner.build({ y: inner.apply('squeeze', [x, [1]]) }),
    whenFalse: createGraph().build({ x }),
  };
  const { model, plans } = await recordingModel(
    graph.build({ y: graph.apply('neg', [graph.apply('if', [isOne], branches)]) }),
  );
  const { y } = await model.run({ x: { shape: [2, 1], data: Float32Array.of(1, -2) } });
  expect([y.shape, [...y.data], plans.length]).toEqual([[2], [-1, -2], 1]);
});
