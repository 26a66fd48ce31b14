import { expectClose } from '@tensel/testing/compare';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { describe, expect, test } from 'vitest';
import { createGraph, createModel, createReferenceBackend } from '../src/index.ts';
import { loadOperators } from '../src/operators/load.ts';
import { simplify } from '../src/passes/simplify.ts';

const random = seededRandom(1);
const x = seededTensor(random, [1, 2, 5, 4]);
const weights = seededTensor(random, [3, 2, 3, 3]);

/** The operators that remain. The result must equal that of the same graph with its pattern hidden behind copies. */
async function operatorsAfterRewriting(build) {
  const graphs = [false, true].map((hides) => {
    const graph = createGraph();
    const hide = (ref) => (hides ? graph.apply('concat', [ref], { axis: 0 }) : ref);
    return graph.build({ y: build(graph, graph.input('x', 'float32'), hide) });
  });
  const [rewritten, plain] = await Promise.all(
    graphs.map(async (graph) => (await (await createModel(graph, createReferenceBackend())).run({ x })).y),
  );
  expectClose(rewritten, plain, { absolute: 5e-5 });
  return (
    await simplify(graphs[0], { operators: await loadOperators(graphs[0]), backend: createReferenceBackend() })
  ).nodes.map((node) => node.operator);
}

describe('padding before a convolution', () => {
  const spatial = [0, 0, 1, 2, 0, 0, 0, 1];
  test.each([
    ['zeros are folded', { amounts: spatial }, ['conv']],
    ["they add to the convolution's own", { amounts: spatial, fill: 0, padding: [1, 0, 2, 1] }, ['conv']],
    ['another value stays', { amounts: spatial, fill: 1 }, ['pad', 'conv']],
    ['reflection stays', { amounts: spatial, mode: 'reflect' }, ['pad', 'conv']],
    ['cropping stays', { amounts: spatial.with(2, -1), padding: [1, 1, 1, 1] }, ['pad', 'conv']],
    ['a padded batch stays', { amounts: spatial.with(4, 1) }, ['pad', 'conv']],
    ['it stays before automatic padding', { amounts: spatial, padding: 'same-upper' }, ['pad', 'conv']],
  ])('%s', async (_name, { amounts, fill, mode, padding }, expected) => {
    const operators = await operatorsAfterRewriting((graph, input, hide) => {
      const padded = hide(graph.apply('pad', [input, amounts, fill], { mode }));
      return graph.apply('conv', [padded, graph.constant(weights)], { padding, strides: [2, 1] });
    });
    expect(operators).toEqual(expected);
  });
});

test.each([
  ['by Pow', { axis: -1, power: 2 }, true],
  ['by Mul', { axis: -1 }, true],
  ['along another axis', { axis: 1, power: 2 }, false],
  ['with another power', { axis: -1, power: 4 }, false],
])('a layer norm that is spelled out %s', async (_name, { axis, power }, isFound) => {
  const operators = await operatorsAfterRewriting((graph, input, hide) => {
    const mean = (value) => graph.apply('reduce', [value, [axis]], { operation: 'mean', keepAxes: true });
    const centred = graph.apply('sub', [input, hide(mean(input))]);
    const squares = power ? graph.apply('pow', [centred, power]) : graph.apply('mul', [centred, centred]);
    return graph.apply('div', [centred, graph.apply('sqrt', [graph.apply('add', [mean(squares), 0.1])])]);
  });
  expect(operators.join() === 'layerNorm').toBe(isFound);
});

describe('a transposed matrix of weights', () => {
  const square = seededTensor(random, [4, 4]);
  test.each([
    ['is read in place', { order: [1, 0] }, true],
    ['also with the default order', {}, true],
    ['also by a product that transposes it back', { order: [1, 0], transposeB: true }, true],
    ['is not taken for one whose axes stay', { order: [0, 1] }, true],
    ['is copied where other work comes between', { order: [1, 0], between: 'neg' }, false],
  ])('%s', async (_name, { order, transposeB, between }, isInPlace) => {
    const build = (graph, input, hide) => {
      const transposed = graph.apply('transpose', [hide(graph.constant(square)), order]);
      return graph.apply('matmul', [input, between ? graph.apply(between, [transposed]) : transposed], { transposeB });
    };
    expect(await operatorsAfterRewriting(build)).toEqual(['matmul']);
    const graph = createGraph();
    const y = build(graph, graph.input('x', 'float32'), (ref) => ref);
    const built = graph.build({ y });
    const { nodes } = await simplify(built, {
      operators: await loadOperators(built),
      backend: createReferenceBackend(),
    });
    expect(nodes[0].inputs[1].constant.data.buffer === square.data.buffer).toBe(isInPlace);
  });
});
