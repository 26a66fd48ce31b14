// Each run is held to the unfused graph on `reference`, which pads nothing.

import { createGraph, createModel } from '@tensel/graph';
import { findFusions } from '@tensel/graph/internal';
import { backends } from '@tensel/testing/backends';
import { expectClose, near } from '@tensel/testing/compare';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { describe, expect, test, vi } from 'vitest';
import { createBackend } from '../src/backends.ts';
import { load } from '../src/index.ts';
import { failure } from './models.ts';
import { Export, LOWEST, WORDS } from './transformers.ts';

const [WIDTH, PLACES] = [8, 14];

/** One layer of a BERT. `head` makes a further output of its result. */
function encoder(head) {
  const net = new Export();
  const [ids, mask] = ['ids', 'mask'].map((name) => net.builder.input(name, 'int64', [null, null]));
  const [batch, length] = [0, 1].map((axis) => net.sizeOf(ids, axis));
  const places = net.slice(net.weights([PLACES, WIDTH], 1), [0], length, [0]);
  const x = net.add(net.apply('gather', [net.weights([WORDS, WIDTH], 1), ids], { axis: 0 }), places);
  const [query, key, value] = [0, 1, 2].map(() =>
    net.transpose(net.reshape(net.matmul(x, net.weights([WIDTH, WIDTH])), net.sizes(batch, -1, 2, 4)), [0, 2, 1, 3]),
  );
  const penalty = net.mul(net.sub(1, net.cast(net.unsqueeze(mask, [1, 2]), 'float32')), LOWEST);
  const weights = net.softmaxOf(net.add(net.matmul(query, net.transpose(key, [0, 1, 3, 2])), penalty));
  const mixed = net.reshape(net.transpose(net.matmul(weights, value), [0, 2, 1, 3]), net.sizes(batch, length, WIDTH));
  const hidden = net.apply('layerNorm', [net.add(x, mixed)], { axis: -1, epsilon: 1e-5 });
  return net.build({ hidden, head: head(net, hidden, { ids, length }) });
}

function integers(shape, valueAt) {
  return { shape, data: BigInt64Array.from({ length: shape[0] * shape[1] }, (_, index) => BigInt(valueAt(index))) };
}

const sentence = (length, batch = 1, isSeen = (index) => index % 5 !== 3) => ({
  ids: integers([batch, length], (index) => 1 + (index ** 2 % (WORDS - 1))),
  mask: integers([batch, length], isSeen),
});

const pick = (net, x, index) => net.apply('gather', [x, [index]], { axis: 1 });
const runningSum = (net, x, reverse) => net.apply('scan', [x, [1]], { operation: 'sum', reverse });

const PADDED = {
  'the first token': (net, x) => pick(net, x, 0),
  'a sum over the tokens': (net, x) => net.reduce(x, [1], 'sum', false),
  'the largest of the tokens': (net, x) => net.reduce(net.sub(x, 9), [1], 'max', true),
  'a running sum': (net, x) => runningSum(net, x, false),
  'each token with each': (net, x) => net.matmul(x, net.transpose(x, [0, 2, 1])),
  'a range of positions': (net, x, { length }) =>
    net.add(x, net.unsqueeze(net.cast(net.count([0], length), 'float32'), [1])),
  'the range of all tokens': (net, _x, { ids }) =>
    net.applyAll('quantizeToFit', [net.sub(20, net.cast(ids, 'float32'))])[1],
  'indices that the padding puts out of range': (net, _x, { ids }) =>
    net.apply('gather', [net.weights([WORDS]), net.sub(WORDS, ids)], { axis: 0 }),
};

const UNPADDED = {
  'the last token': (net, x) => pick(net, x, -1),
  'the last tokens': (net, x) => net.slice(x, [-2], [2 ** 62], [1]),
  'a mean over the tokens': (net, x) => net.reduce(x, [1], 'mean', false),
  'a softmax over the tokens': (net, x) => net.apply('softmax', [x], { axis: 1 }),
  'a norm over the tokens': (net, x) => net.apply('layerNorm', [x], { axis: 1, epsilon: 1e-5 }),
  'a product over the tokens': (net, x) => net.matmul(net.transpose(x, [0, 2, 1]), x),
  'a running sum from the end': (net, x) => runningSum(net, x, true),
  'a token that is added at the end': (net, x) => net.apply('concat', [x, pick(net, x, 0)], { axis: 1 }),
  'a reshape that mixes tokens': (net, x, { length }) => net.reshape(x, net.sizes(-1, WIDTH, length)),
  'the length as a factor': (net, x, { length }) => net.div(x, net.cast(length, 'float32')),
  'the length itself': (_net, _x, { length }) => length,
};

test('a length is padded only where no result can change', async () => {
  const padded = [];
  for (const [name, head] of Object.entries({ ...PADDED, ...UNPADDED })) {
    const [{ reason }] = (await findFusions(encoder(head)[0])).filter(({ pattern }) => pattern === 'padded length');
    if (!reason) padded.push(name);
  }
  expect(padded).toEqual(Object.keys(PADDED));
});

describe.each(backends)('an encoder on %s', (backend) => {
  /** Gives how many plans the runs took. */
  async function expectRuns(head, runs, options = {}, [graph, unfused] = encoder(head)) {
    const target = await createBackend(graph, { backend, threads: 1 });
    const compile = vi.spyOn(target, 'compile');
    await using model = await createModel(graph, target);
    await using oracle = await load(unfused, { backend: 'reference' });
    compile.mockClear();
    for (const inputs of runs) {
      const expected = await oracle.run(inputs);
      for (const [name, output] of Object.entries(await model.run(inputs, options)))
        expectClose('read' in output ? await output.read() : output, expected[name], near(1e-4), name);
    }
    return compile.mock.calls.length;
  }
  const first = PADDED['the first token'];

  test.each(Object.entries(PADDED))('has one plan for several lengths, with %s', async (_name, head) => {
    const plans = await expectRuns(head, [sentence(5), sentence(8), sentence(6, 1, () => 0)]);
    expect(plans).toBe(backend === 'reference' ? 3 : 1);
  });

  test('takes a batch, one mask for a batch, and all the lengths that its positions allow', async () => {
    const shared = { ...sentence(5, 2), mask: sentence(5).mask };
    await expectRuns(first, [sentence(7, 2), shared, sentence(1), sentence(PLACES - 1), sentence(PLACES)]);
  });

  test('has one plan for more lengths where they are long', async () => {
    const graph = createGraph();
    const x = graph.input('x', 'float32', [1, null, WIDTH]);
    const heads = graph.apply('unsqueeze', [x, [1]]);
    const weights = graph.apply(
      'softmax',
      [graph.apply('matmul', [heads, graph.apply('transpose', [heads, [0, 1, 3, 2]])])],
      { axis: -1 },
    );
    const y = graph.apply('matmul', [weights, heads]);
    const graphs = [graph.build({ y }), graph.build({ y, weights })];
    const runs = [129, 137, 144].map((length) => ({ x: seededTensor(seededRandom(length), [1, length, WIDTH]) }));
    expect(await expectRuns(undefined, runs, {}, graphs)).toBe(backend === 'reference' ? 3 : 1);
  });

  test('keeps outputs of the true length', () => expectRuns(first, [sentence(5)], { keep: ['hidden'] }));

  test('refuses what it would without padding', async () => {
    await using model = await load(encoder(first)[0], { backend, threads: 1 });
    for (const [inputs, message] of [
      [sentence(PLACES + 1), /15/],
      [{ ...sentence(5), mask: sentence(6).mask }, /mask for 6 keys does not fit 5 keys/],
      [{ ...sentence(5), ids: integers([1, 5], () => WORDS) }, /index 13 is out of range/],
    ])
      await expect(model.run(inputs)).rejects.toMatchObject(failure('invalid-input', message));
  });
});
