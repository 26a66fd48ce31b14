import { loadOn, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { abortedAtPause } from '@tensel/testing/pauses';
import { seededForest } from '@tensel/testing/seeded-forest';
import { seededRandom } from '@tensel/testing/seeded-values';
import { describe, expect, test } from 'vitest';
import { readOnnx } from '../src/index.ts';
import { Message } from '../src/protobuf.ts';
import { branch, classical, classifier, column, floats, rows, treeAttributes } from './classical-models.ts';
import { expectOutputs, expectSameAsOnnxRuntime } from './helpers.ts';

const regressor = (x, trees, attributes = {}) =>
  classical('TreeEnsembleRegressor', [x], { ...treeAttributes('target', trees), n_targets: 1, ...attributes });

const treeClassifier = (trees, attributes) =>
  classifier('TreeEnsembleClassifier', column([-1, 1]), { ...treeAttributes('class', trees), ...attributes });

test('every comparison, at the edges of float32 and with missing values', async () => {
  const edges = [-Infinity, -1e-45, -0, 0, 1e-45, 0.1, Infinity, Number.NaN];
  const tests = ['LEQ', 'LT', 'GTE', 'GT', 'EQ', 'NEQ'].flatMap((mode) =>
    edges.flatMap((threshold) => [0, 1].map((missingIsTrue) => [mode, threshold, missingIsTrue])),
  );
  const holds = {
    LEQ: (a, b) => a <= b,
    LT: (a, b) => a < b,
    GTE: (a, b) => a >= b,
    GT: (a, b) => a > b,
    EQ: (a, b) => a === b,
    NEQ: (a, b) => a !== b,
  };
  const trees = tests.map(([mode, at, missing], id) => branch(mode, at, { [id]: 1 }, { [id]: 0 }, missing));
  const expected = edges.map((x) =>
    tests.map(([mode, at, missing]) => +(holds[mode](x, at) || (missing && Number.isNaN(x)))),
  );
  await expectOutputs(regressor(column(edges), trees, { n_targets: tests.length }), { y0: rows(expected) });
});

test('a float64 threshold is not rounded, whatever the features are', async () => {
  const stump = [branch('LEQ', 0, { 0: 1 }, { 0: 2 })];
  const exact = { nodes_values: undefined, nodes_values_as_tensor: tensor('float64', [3], [0.1, 0, 0]) };
  await expectOutputs(regressor(column([0.1, 0.1 + 1e-16], 'float64'), stump, exact), { y0: column([1, 2]) });
  // The float32 nearest to 0.1 lies above it.
  await expectOutputs(regressor(column([0.099999994, 0.1]), stump, exact), { y0: column([1, 2]) });
});

test.each(['SUM', 'AVERAGE', 'MIN', 'MAX'])('%s of the votes, where a target may get none', (aggregate_function) => {
  const trees = [branch('LEQ', 0, { 0: 3, 1: -2 }, { 0: -1 }), branch('LT', 5, { 0: 0 }, { 1: 7 }), { 0: 0.5 }];
  const attributes = { n_targets: 3, aggregate_function, base_values: floats(10, 20, 30) };
  return expectSameAsOnnxRuntime(regressor(column([-1, 1, 9]), trees, attributes));
});

describe('two classes', () => {
  const stump = (low, high) => [branch('LEQ', 0, low, high)];
  test.each([
    ['a probability, where a tie goes to the first', stump({ 0: 0.5 }, { 0: 0.75 }), {}],
    ['a margin', stump({ 0: -1 }, { 0: 0.25 }), {}],
    ['a margin and a base', stump({ 0: -1 }, { 0: 0 }), { post_transform: 'LOGISTIC', base_values: floats(0.5) }],
    ['positive margins', stump({ 0: 0.25 }, { 0: 2 }), { post_transform: 'LOGISTIC' }],
    ['two base values', stump({ 0: -1 }, { 0: 1 }), { base_values: floats(0.5, 0.25) }],
    ['votes for the second', stump({ 1: 0.25 }, { 1: 0.75 }), {}],
    ['votes for both', stump({ 0: 1, 1: -1 }, { 0: 0, 1: 2 }), { post_transform: 'SOFTMAX' }],
    ['votes for either', stump({ 0: 1 }, { 1: 2 }), {}],
  ])('%s', (_, trees, attributes) =>
    expectSameAsOnnxRuntime(treeClassifier(trees, { classlabels_int64s: [5, 7], ...attributes })),
  );
});

test.each(['NONE', 'SOFTMAX', 'LOGISTIC', 'SOFTMAX_ZERO'])(
  'of three classes, the first best with a vote wins, under %s',
  (post_transform) => {
    const trees = [branch('LEQ', 0, { 1: -2, 2: -1 }, { 0: 0, 1: 3, 2: 3 })];
    return expectSameAsOnnxRuntime(treeClassifier(trees, { classlabels_int64s: [5, 7, 9], post_transform }));
  },
);

test.each([true, false])('a seeded forest, boosted: %s', (isBoosted) => {
  const bytes = seededForest({ trees: 11, features: 5, classes: 3, leaves: 20, isBoosted });
  const x = tensor('float32', [40, 5], Array.from({ length: 200 }, seededRandom(1)).with(7, Number.NaN));
  return expectSameAsOnnxRuntime({ bytes, inputs: { x } });
});

test('ids in any order, a node with two parents, integer features, a lone row and no rows', async () => {
  const attributes = {
    nodes_treeids: [4, 4, 4, 4],
    nodes_nodeids: [9, 0, 7, 2],
    nodes_featureids: [0, 0, 0, 0],
    nodes_modes: ['BRANCH_EQ', 'LEAF', 'BRANCH_EQ', 'LEAF'],
    nodes_values: floats(1, 0, 3, 0),
    nodes_truenodeids: [2, 0, 2, 0],
    nodes_falsenodeids: [7, 0, 0, 0],
    target_treeids: [4, 4],
    target_nodeids: [2, 0],
    target_ids: [0, 0],
    target_weights: floats(10, 20),
    n_targets: 1,
  };
  const on = (x) => classical('TreeEnsembleRegressor', [x], attributes);
  await expectOutputs(on(column([1, 2, 3], 'int64')), { y0: column([10, 20, 10]) });
  await expectOutputs(on(tensor('float32', [2], [3, 0])), { y0: column([10]) });
  await expectOutputs(on(column([])), { y0: column([]) });
});

describe('TreeEnsemble', () => {
  const general = (attributes) =>
    classical(
      'TreeEnsemble',
      [column([-3, 0, 1, 2.5, 7, 8, Number.NaN])],
      {
        n_targets: 2,
        tree_roots: [0],
        nodes_modes: tensor('uint8', [2], [6, 1]),
        nodes_featureids: [0, 0],
        nodes_splits: tensor('float32', [2], [0, 1]),
        nodes_trueleafs: [1, 1],
        nodes_truenodeids: [0, 1],
        nodes_falseleafs: [0, 1],
        nodes_falsenodeids: [1, 2],
        nodes_missing_value_tracks_true: [0, 1],
        membership_values: tensor('float32', [4], [7, -3, 2.5, Number.NaN]),
        leaf_targetids: [0, 1, 1],
        leaf_weights: tensor('float32', [3], [1, 2, 3]),
        ...attributes,
      },
      { domainOpset: 5 },
    );

  test('tests membership', () =>
    expectOutputs(general({}), { y0: tensor('float32', [7, 2], [1, 0, 0, 2, 0, 3, 1, 0, 1, 0, 0, 3, 0, 2]) }));

  test('numbers its transforms as ONNX Runtime does, and says so', async () => {
    const model = general({ post_transform: 2, membership_values: tensor('float32', [3], [7, 1, Number.NaN]) });
    await expectSameAsOnnxRuntime(model);
    await using loaded = await loadOn('reference', model.bytes);
    expect(loaded.notes[0].message).toMatch('post_transform 2 is taken for SOFTMAX');
  });

  test.each([
    [{ nodes_falseleafs: [0, 0], nodes_falsenodeids: [1, 0] }, 'lead in a circle'],
    [{ tree_roots: [2] }, 'there is no node 2'],
    [{ nodes_truenodeids: [0, 3] }, 'there is no leaf 3'],
    [{ leaf_targetids: [0, 1, 2] }, 'there is no target 2'],
    [{ nodes_modes: tensor('uint8', [2], [6, 7]) }, 'there is no mode 7'],
    [{ nodes_modes: tensor('uint8', [2], [6, 6]) }, 'fewer sets'],
  ])('refuses %o', (damage, message) => expect(readOnnx(general(damage).bytes)).rejects.toThrow(message));
});

describe('damaged trees', () => {
  const trees = [branch('LEQ', 0, branch('LEQ', -1, { 0: 1 }, { 0: 2 }), { 0: 3 })];
  test.each([
    [{ nodes_truenodeids: [1, 0, 0, 0, 0] }, 'the branches of a tree lead in a circle'],
    [{ nodes_falsenodeids: [0, 3, 0, 0, 0] }, 'the branches of a tree lead in a circle'],
    [{ nodes_truenodeids: [1, 5, 0, 0, 0] }, 'tree 0 has no node 5'],
    [{ nodes_nodeids: [0, 1, 2, 2, 4] }, 'tree 0 has node 2 twice'],
    [{ nodes_treeids: [0, 0, 1, 0, 0] }, 'the nodes of tree 0 do not stand together'],
    [{ nodes_featureids: [0, -1, 0, 0, 0] }, 'there is no feature -1'],
    [{ nodes_featureids: [0, 0] }, 'the attribute nodes_featureids has 2 items, not 5'],
    [{ nodes_modes: ['LEAF', 'LEAF', 'LEAF', 'LEAF', 'LEA'] }, 'there is no mode "LEA"'],
    [{ target_weights: floats(1) }, 'the attribute target_weights has 1 items, not 3'],
    [{ target_ids: [0, 0, 1] }, 'there is no target 1'],
    [{ target_treeids: [0, 0, 1] }, 'tree 1 has no node 4'],
    [{ n_targets: 2 ** 40 }, 'n_targets is 1099511627776'],
  ])('%o', (damage, cause) =>
    expect(readOnnx(regressor(column([0]), trees, damage).bytes)).rejects.toMatchObject({
      code: 'invalid-model',
      message: `node "/y0" (ai.onnx.ml.TreeEnsembleRegressor): ${cause}`,
    }),
  );

  test('an attribute that nothing reads is refused', () =>
    expect(readOnnx(regressor(column([0]), trees, { nodes_colours: [1] }).bytes)).rejects.toMatchObject({
      missing: ['ai.onnx.ml.TreeEnsembleRegressor with the attribute nodes_colours'],
    }));

  test('rows that are too short are refused', () =>
    expect(runTensel(regressor(column([0]), trees, { nodes_featureids: [0, 2, 0, 0, 0] }), 'cpu')).rejects.toThrow(
      'the trees read 3 features, but a row has 1',
    ));
});

test('reading trees, and walking them on the reference, hear an abort', async () => {
  const bytes = seededForest({ trees: 20, features: 1, classes: 3, leaves: 8, isBoosted: true });
  await expect(abortedAtPause(20, (signal) => readOnnx(bytes, { signal }))).rejects.toBe('aborted');
  await using model = await loadOn('reference', bytes);
  const x = { dtype: 'float32', shape: [20_000, 1], data: new Float32Array(20_000) };
  await expect(abortedAtPause(30, (signal) => model.run({ x }, { signal }))).rejects.toBe('aborted');
});

test("a list may have more items than a message has room for fields, as a large forest's do", () => {
  const count = 1_200_000;
  const sevensInFieldEight = new Uint8Array(new Uint16Array(count).fill(0x0740).buffer);
  const parts = new Message(sevensInFieldEight).parts().map((part) => part.integers(8));
  expect(parts.every((items) => items.length < 2 ** 16 && items.every((item) => item === 7))).toBe(true);
  expect(parts.reduce((sum, { length }) => sum + length, 0)).toBe(count);
});
