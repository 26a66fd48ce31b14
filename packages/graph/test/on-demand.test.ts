import { expect, test } from 'vitest';
import { createGraph } from '../src/index.ts';
import { loadOperators } from '../src/operators/load.ts';
import { rareSignatures } from '../src/operators/rare/signatures/table.ts';
import { commonOperators } from '../src/operators/table.ts';

async function rareOnesFor(build) {
  const graph = createGraph();
  const operators = await loadOperators(graph.build({ y: build(graph, graph.input('x', 'float32')) }));
  return Object.keys(operators).filter((name) => name in rareSignatures);
}

test('a graph gets the rare operators only if it or a subgraph uses one, whatever was loaded before', async () => {
  const inBranch = (graph, x) => {
    const inner = createGraph();
    const branch = inner.build({ y: inner.apply('einsum', [x], { equation: 'ij->ji' }) });
    return graph.apply('if', [x], { whenTrue: branch, whenFalse: branch });
  };
  expect(await rareOnesFor(inBranch)).toContain('einsum');
  expect(await rareOnesFor((graph, x) => graph.apply('relu', [x]))).toEqual([]);
});

test('no operator is both common and rare', () => {
  expect(Object.keys(rareSignatures).filter((name) => name in commonOperators)).toEqual([]);
});
