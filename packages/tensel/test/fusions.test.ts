// Each pattern is held to the same nodes run one by one, and each near match to its reason.
import { findFusions, Graph } from '@tensel/graph/internal';
import { backends } from '@tensel/testing/backends';
import { expectClose, near } from '@tensel/testing/compare';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { describe, expect, test } from 'vitest';
import { load } from '../src/index.ts';
import { Export, LOWEST } from './transformers.ts';

const random = seededRandom(21);
const floats = (...shape) => seededTensor(random, shape);
/** Hides a third of the places, and all of the second row. */
const visible = (...shape) => ({
  dtype: 'bool',
  shape,
  data: Uint8Array.from(floats(...shape).data, (value, index) =>
    Number(value > -0.6 && Math.floor(index / shape.at(-1)) !== 1),
  ),
});

async function nodeByNode({ inputs, outputs, nodes }, given) {
  const tensors = new Map(inputs.map(({ name, ref }) => [ref, given[name]]));
  const portsOf = (refs) => refs.map((ref, index) => ({ name: String(index), dtype: ref.dtype, shape: null, ref }));
  for (const node of nodes) {
    const used = [...new Set(node.inputs.filter((ref) => tensors.has(ref)))];
    await using model = await load(new Graph(portsOf(used), portsOf(node.outputs), [node]), { backend: 'reference' });
    const results = await model.run({ ...used.map((ref) => tensors.get(ref)) });
    for (const [index, ref] of node.outputs.entries()) tensors.set(ref, results[index]);
  }
  return tensors.get(outputs[0].ref);
}

const qkv = () => ({ q: floats(2, 3, 5, 8), k: floats(2, 3, 7, 8), v: floats(2, 3, 7, 4) });
const product = (net, { q, k }) => net.matmul(q, net.transpose(k, [0, 1, 3, 2]));
const mix = (net, { v }, scores) => net.matmul(net.softmaxOf(scores), v);
const scalar = (net, value) => net.identity(value);
const mean = (net, x, axis = -1) => net.reduce(x, [axis], 'mean', true);

function attention(scoresOf, inputs = {}) {
  return [{ ...qkv(), ...inputs }, (net, refs) => mix(net, refs, scoresOf(net, product(net, refs), refs))];
}

function rope(cut) {
  return [
    { x: floats(2, 3, 5, 8), cos: floats(1, 1, 5, 8), sin: floats(5, 8) },
    (net, { x, cos, sin }) => {
      const swapped = net.apply('concat', [net.neg(net.slice(x, [cut], [99], [-1])), net.slice(x, [0], [cut], [3])], {
        axis: 3,
      });
      return net.add(net.mul(sin, swapped), net.mul(cos, x));
    },
  ];
}

function assignment(start, count) {
  return [
    { x: floats(2, 5), y: floats(2, count) },
    (net, { x, y }) => {
      const columns = net.count([start], net.add(net.sizeOf(y, 1), start));
      const lines = [net.reshape(net.count([0], net.sizeOf(x, 0)), [-1, 1]), columns];
      const grid = net.shape(net.add(...lines));
      const parts = lines.map((line) => net.unsqueeze(net.expand(line, grid), [-1]));
      return net.scatterND(x, net.apply('concat', parts, { axis: -1 }), y);
    },
  ];
}

const cases = [
  ['attention', 'with no mask', ...attention((net, s) => net.div(s, 2.5))],
  [
    'attention',
    'with a mask that hides a whole row by the lowest float',
    ...attention((net, s, { m }) => net.add(net.where(m, 0, scalar(net, LOWEST)), net.mul(s, 0.3)), {
      m: visible(2, 1, 5, 7),
    }),
  ],
  [
    'attention',
    'with a mask that hides a whole row by -Infinity',
    ...attention((net, s, { m }) => net.where(m, s, -Infinity), { m: visible(5, 7) }),
  ],
  [
    'attention',
    'with two masks',
    ...attention((net, s, { m, b }) => net.add(net.where(net.not(m), LOWEST, s), b), {
      m: visible(1, 1, 5, 7),
      b: floats(2, 3, 1, 7),
    }),
  ],
  [
    'attention',
    'with soft capping',
    ...attention((net, s, { b }) => net.add(net.mul(net.tanh(net.div(net.mul(s, 0.9), 2)), 2), b), { b: floats(5, 1) }),
  ],
  [
    'attention',
    'with a mask that widens the batch',
    ...attention((net, s, { b }) => net.add(s, b), {
      q: floats(1, 1, 5, 8),
      k: floats(1, 3, 7, 8),
      v: floats(1, 1, 7, 4),
      b: floats(2, 1, 1, 7),
    }),
  ],
  ['attention', 'with no keys', ...attention((_net, s) => s, { k: floats(2, 3, 0, 8), v: floats(2, 3, 0, 4) })],
  [
    'attention',
    "as PyTorch's own, which scales both factors and zeroes a blind row",
    { ...qkv(), m: visible(5, 7) },
    (net, { q, k, v, m }) => {
      const scores = net.matmul(net.mul(q, 0.6), net.mul(net.transpose(k, [0, 1, 3, 2]), 0.6));
      const weights = net.softmaxOf(net.add(scores, net.where(m, 0, scalar(net, -Infinity))));
      return net.matmul(net.where(net.isNaN(weights), 0, weights), v);
    },
  ],
  [
    'attention',
    'with three axes and keys that come transposed',
    { q: floats(4, 5, 3), k: floats(4, 3, 6), v: floats(4, 6, 9), b: floats(4, 1, 6) },
    (net, refs) => mix(net, refs, net.add(net.matmul(refs.q, refs.k), refs.b)),
  ],
  [/does not outweigh/, 'with a weak mask', ...attention((net, s, { m }) => net.where(m, s, -3), { m: visible(5, 7) })],
  [
    /in that order/,
    'with a factor after the mask',
    ...attention((net, s, { b }) => net.mul(net.add(s, b), 2), { b: floats(7) }),
  ],
  [
    /over the keys/,
    'over the queries',
    qkv(),
    (net, refs) => net.matmul(net.softmaxOf(product(net, refs), -2), refs.v),
  ],
  [
    'layer norm',
    'by its reciprocal',
    { x: floats(3, 9) },
    (net, { x }) => {
      const centred = net.sub(x, mean(net, x, 1));
      return net.mul(net.rsqrt(net.add(0.1, mean(net, net.mul(centred, centred)))), centred);
    },
  ],
  [
    'RMS norm',
    'by division',
    { x: floats(3, 9) },
    (net, { x }) => net.div(x, net.sqrt(net.add(mean(net, net.pow(x, 2)), 0.1))),
  ],
  [
    /last axis/,
    'along the first axis',
    { x: floats(3, 9) },
    (net, { x }) => net.div(x, net.sqrt(net.add(mean(net, net.pow(x, 2), 0), 0.1))),
  ],
  [
    'GELU',
    'by erf',
    { x: floats(9) },
    (net, { x }) => net.mul(net.mul(0.5, x), net.add(1, net.erf(net.mul(x, Math.SQRT1_2)))),
  ],
  [
    'GELU',
    'by tanh',
    { x: floats(9) },
    (net, { x }) => {
      const inner = net.mul(net.add(x, net.mul(net.pow(x, 3), 0.044715)), Math.sqrt(2 / Math.PI));
      return net.mul(x, net.mul(net.add(net.tanh(inner), 1), 0.5));
    },
  ],
  [
    /not GELU's/,
    'with another divisor',
    { x: floats(9) },
    (net, { x }) => net.mul(net.mul(x, net.add(net.erf(net.div(x, 1.4)), 1)), 0.5),
  ],
  ['RoPE', 'by halves', ...rope(4)],
  [/swap the halves/, 'by unequal parts', ...rope(3)],
  ['slice assignment', 'to all', ...assignment(0, 5)],
  ['slice assignment', 'to the first columns', ...assignment(0, 3)],
  [/from each axis's start/, 'to later columns', ...assignment(1, 3)],
];

describe.each(cases)('%s %s', (outcome, _name, inputs, spellOut) => {
  const net = new Export();
  // The last size is stated, as a head's is.
  const refs = Object.entries(inputs).map(([name, { dtype, shape }]) => [
    name,
    net.builder.input(name, dtype, shape.map(() => null).with(-1, shape.at(-1))),
  ]);
  const [graph] = net.build({ y: spellOut(net, Object.fromEntries(refs)) });

  test('is reported', async () => {
    const findings = (await findFusions(graph))
      .filter(({ pattern }) => pattern !== 'padded length')
      .map(({ pattern, reason }) => reason ?? pattern);
    expect(findings).toEqual([typeof outcome === 'string' ? outcome : expect.stringMatching(outcome)]);
  });

  test.each(backends)('gives on %s what its nodes give', async (backend) => {
    await using model = await load(graph, { backend, threads: 1 });
    expectClose((await model.run(inputs)).y, await nodeByNode(graph, inputs), near(2e-5));
  });
});
