// The reference backend takes a recurrent layer one iteration at a time, so it checks the addresses that this one works out.

import { createGraph, createModel, createReferenceBackend } from '@tensel/graph';
import { expectClose } from '@tensel/testing/compare';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { describe, expect, test } from 'vitest';
import { createCpuBackend } from '../src/index.ts';

const FEATURES = 5;

function layer(kind, gates, options) {
  const { hidden = 7, batch = 3, given = [], ragged, withStates, dtype = 'float32', ...attributes } = options;
  const random = seededRandom(3);
  const directions = attributes.direction === 'bidirectional' ? 2 : 1;
  const ordered = (other, size) => (attributes.batchFirst ? [batch, other, size] : [other, batch, size]);
  const graph = createGraph();
  const fixed = {};
  const typed = (ref) => graph.apply('cast', [ref], { to: dtype });
  const parameter = (name, shape) => {
    const tensor = seededTensor(random, shape, 0.5 / Math.sqrt(hidden));
    if (!given.includes(name)) return typed(graph.constant(tensor));
    fixed[name] = tensor;
    return typed(graph.input(name, 'float32'));
  };
  const states = (kind === 'lstm' ? ['hidden', 'memory'] : ['hidden']).map((name) =>
    withStates ? parameter(name, ordered(directions, hidden)) : undefined,
  );
  const results = graph.applyAll(
    kind,
    [
      typed(graph.input('x', 'float32')),
      parameter('inputWeights', [directions, gates * hidden, FEATURES]),
      parameter('weights', [directions, gates * hidden, hidden]),
      parameter('biases', [directions, 2 * gates * hidden]),
      ragged ? graph.input('lengths', 'int32') : undefined,
      ...states,
    ],
    attributes,
  );
  const inputsFor = (steps) => ({
    ...fixed,
    x: seededTensor(seededRandom(steps), ordered(steps, FEATURES)),
    ...(ragged && { lengths: { shape: [batch], data: Int32Array.of(steps >> 1, steps, 0) } }),
  });
  return { graph: graph.build(results.map((ref, index) => [`result${index}`, ref])), inputsFor };
}

describe.each([
  ['rnn', 1],
  ['gru', 3],
  ['lstm', 4],
])('%s', (kind, gates) => {
  test.each([
    ['forward', {}],
    ['in reverse, from known states', { direction: 'reverse', withStates: true }],
    ['both ways, from given states', { direction: 'bidirectional', withStates: true, given: ['hidden', 'memory'] }],
    ['with the batch first', { direction: 'bidirectional', batchFirst: true, withStates: true }],
    ['with given weights', { direction: 'bidirectional', given: ['inputWeights', 'weights', 'biases'] }],
    ['with several lengths', { direction: 'bidirectional', ragged: true, withStates: true }],
    ['with its own variants', { coupled: true, linearBeforeReset: true, clip: 0.5 }],
    ['with a state of one value', { hidden: 1, batch: 1, direction: 'bidirectional' }],
    ['with an empty batch', { batch: 0, direction: 'bidirectional' }],
    ['in float64', { dtype: 'float64' }],
    ['cut into tasks', { hidden: 150, batch: 9, direction: 'reverse' }],
  ])('%s', async (_name, options) => {
    const { graph, inputsFor } = layer(kind, gates, options);
    const backends = [createCpuBackend({ threads: 1 }), createCpuBackend({ threads: 3 }), createReferenceBackend()];
    const models = await Promise.all(backends.map((backend) => createModel(graph, backend)));
    for (const steps of [0, 1, 2, 3, 4, 13]) {
      const [alone, shared, expected] = await Promise.all(models.map((model) => model.run(inputsFor(steps))));
      expect(shared).toEqual(alone);
      for (const name of Object.keys(expected)) expectClose(alone[name], expected[name], { absolute: 1e-5 }, name);
    }
    await Promise.all(models.map((model) => model.dispose()));
  });

  test('has as many steps for any length, and counts the work of all iterations', async () => {
    const { graph, inputsFor } = layer(kind, gates, {});
    const model = await createModel(graph, createCpuBackend());
    const profiles = [];
    for (const steps of [10, 1000]) await model.run(inputsFor(steps), { onProfile: (each) => profiles.push(each) });
    await model.dispose();
    expect(profiles[1].length).toBe(profiles[0].length);
    const [short, long] = profiles.map((profile) => profile.find((entry) => entry.kind === 'repeat').flops);
    expect(short).toBeGreaterThanOrEqual(10 * 2 * 3 * 7 * 7 * gates);
    expect(long).toBe(100 * short);
  });
});
