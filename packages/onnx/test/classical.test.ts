import { backends } from '@tensel/testing/backends';
import { loadOn, runTensel, tensor } from '@tensel/testing/onnx-cases';
import { messageField, OnnxWriter, stringField, tensorHeader } from '@tensel/testing/onnx-writer';
import { describe, expect, test } from 'vitest';
import { readOnnx } from '../src/index.ts';
import { addTextClassifier, classical, classifier, column, floats } from './classical-models.ts';
import { expectOutputs, expectSameAsOnnxRuntime, list, seeded } from './helpers.ts';

const draw = seeded(19);
const drawn = (count, deviation = 0.5, mean = 0) => ({ floats: [...draw.floats([count], deviation, mean).data] });
const x = draw.floats([6, 3]);
const { NaN: MISSING } = Number;

describe('linear models', () => {
  test.each([
    [1, 2, 'NONE'],
    [1, 2, 'LOGISTIC'],
    [2, 2, 'LOGISTIC'],
    [3, 3, 'SOFTMAX'],
  ])('%i scores for %i classes under %s', (scores, classes, post_transform) => {
    const weights = { coefficients: drawn(3 * scores), intercepts: drawn(scores) };
    const classlabels_ints = [5, -7, 2n ** 60n + 1n].slice(0, classes);
    return expectSameAsOnnxRuntime(classifier('LinearClassifier', x, { ...weights, classlabels_ints, post_transform }));
  });

  test.each([
    [1, 'LOGISTIC'],
    [2, 'PROBIT'],
  ])('%i targets under %s', (targets, post_transform) => {
    const weights = { coefficients: drawn(3 * targets, 0.05), intercepts: drawn(targets, 0.01, 0.3) };
    return expectSameAsOnnxRuntime(classical('LinearRegressor', [x], { ...weights, targets, post_transform }));
  });
});

describe('support vector machines', () => {
  const machine = (kernel_type, classes, hasChances) => {
    const pairs = (classes * (classes - 1)) / 2;
    return {
      kernel_type,
      kernel_params: floats(0.5, 0.25, 3),
      vectors_per_class: [2, 1, 3, 2].slice(0, classes),
      support_vectors: drawn(3 * [0, 2, 3, 6, 8][classes]),
      coefficients: drawn((classes - 1) * [0, 2, 3, 6, 8][classes], 1),
      rho: drawn(pairs, 0.1),
      ...(hasChances && { prob_a: drawn(pairs, 1, -2), prob_b: drawn(pairs) }),
      classlabels_ints: [5, 7, 9, 11].slice(0, classes),
    };
  };

  test.each([
    ['LINEAR', 2, false],
    ['POLY', 3, false],
    ['SIGMOID', 2, true],
    ['RBF', 4, true],
  ])('%s, %i classes, probabilities: %s', (...kind) =>
    expectSameAsOnnxRuntime(classifier('SVMClassifier', x, machine(...kind))),
  );

  test('a classifier without vectors is linear', () => {
    const linear = { vectors_per_class: undefined, support_vectors: undefined, coefficients: drawn(6) };
    return expectSameAsOnnxRuntime(classifier('SVMClassifier', x, { ...machine('RBF', 2), ...linear }));
  });

  const regression = { kernel_type: 'RBF', kernel_params: floats(1, 0, 0), n_supports: 2, rho: floats(-0.5) };

  test('near vectors that lie far apart, distances keep their digits', () => {
    const vectors = { support_vectors: floats(1e4, 0, -1e4, 5), coefficients: floats(1, 2) };
    const near = tensor('float32', [2, 2], [10_000.5, 0, -1e4, 6]);
    const expected = column([Math.exp(-0.25) - 0.5, 2 * Math.exp(-1) - 0.5]);
    return expectOutputs(classical('SVMRegressor', [near], { ...regression, ...vectors }), { y0: expected });
  });

  test('one class gives 1 inside and -1 outside', () => {
    const vectors = { support_vectors: floats(0, 1), coefficients: floats(1, 1), one_class: 1 };
    return expectOutputs(classical('SVMRegressor', [column([0.5, 4])], { ...regression, ...vectors }), {
      y0: column([1, -1]),
    });
  });

  test.each([
    [{ rho: floats(1) }, 'the attribute rho has 1 items, not 3'],
    [{ coefficients: floats(1, 2) }, 'the attribute coefficients has 2 items, not 12'],
    [{ support_vectors: floats(1, 2, 3, 4) }, 'the 4 items of the attribute support_vectors do not make 6 rows'],
    [{ vectors_per_class: [7, -1, 0] }, 'a negative number of vectors'],
    [{ prob_b: undefined }, 'the attribute prob_b has 0 items, not 3'],
  ])('refuses %o', (damage, message) => {
    const { bytes } = classifier('SVMClassifier', x, { ...machine('RBF', 3, true), ...damage });
    return expect(readOnnx(bytes)).rejects.toThrow(message);
  });
});

describe('features', () => {
  const awkward = tensor('float32', [3, 3], [0, 0, 0, -1, -4, -2, 3, MISSING, -4]);
  const codes = tensor('int64', [1, 4], [3, -1, 8, 0]);
  const ints = { outputs: ['int64'] };
  test.each([
    ['Scaler', [codes], { offset: floats(1), scale: floats(0.5) }],
    ['Scaler', [awkward], { offset: drawn(3), scale: drawn(3) }],
    ...['MAX', 'L1', 'L2'].map((norm) => ['Normalizer', [awkward], { norm }]),
    ['Imputer', [awkward], { imputed_value_floats: floats(7, 8, 9), replaced_value_float: { float: MISSING } }],
    ['Imputer', [codes], { imputed_value_int64s: [5], replaced_value_int64: -1 }, ints],
    ['Binarizer', [x], { threshold: 0.25 }],
    ['ArrayFeatureExtractor', [x, list('int64', [2, 0])], {}],
    ['ArrayFeatureExtractor', [draw.floats([4]), tensor('int64', [2, 1], [3, 1])], {}],
    ['FeatureVectorizer', [x, draw.floats([6, 1, 2])], { inputdimensions: [2, 3] }],
    ['OneHotEncoder', [codes], { cats_int64s: [0, 3, -1, 3] }],
    ['OneHotEncoder', [column([1.75, -0.5])], { cats_int64s: [0, 1], zeros: 0 }],
    ['LabelEncoder', [codes], { keys_int64s: [8, 0, 5, -1, 8], values_floats: floats(1, 2, 3, 4, 5) }],
    ...[2, 4].map((domainOpset) => [
      'LabelEncoder',
      [awkward],
      { keys_floats: floats(MISSING, -4, 0), values_int64s: [1, 2, 3], default_int64: 9 },
      { ...ints, domainOpset },
    ]),
  ])('%s, case %#', (...node) => expectSameAsOnnxRuntime(classical(...node)));

  test.each(backends)('an unknown category fails the run on %s, if the encoder says so', (backend) =>
    expect(
      runTensel(classical('OneHotEncoder', [codes], { cats_int64s: [3, 8, 0], zeros: 0 }), backend),
    ).rejects.toThrow('node "/y0" (ai.onnx.ml.OneHotEncoder): a value is none of its categories'),
  );
});

describe('text and maps', () => {
  async function resultsOf(writer, inputs, backend = 'reference') {
    await using model = await loadOn(backend, writer.bytes());
    const outputs = await model.run(inputs);
    return model.outputs.map(({ name, dtype, labels }) => {
      const values = Array.from(outputs[name].data, Number);
      return labels && dtype === 'int64' ? values.map((index) => labels[index]) : { values, labels };
    });
  }

  function addStrings(writer, name, strings) {
    const fields = strings.map((string) => stringField(6, string));
    writer.add(messageField(5, tensorHeader(name, 8, [strings.length]), ...fields));
    return name;
  }

  test.each(backends)('a classifier on %s', async (backend) => {
    expect(await resultsOf(addTextClassifier(new OnnxWriter()), { x: column([1, -1]) }, backend)).toEqual([
      ['ja ✓', 'no'],
      { values: [0, 1, 0.75, 0.25], labels: ['no', 'ja ✓'] },
    ]);
  });

  test('labels picked from a stored tensor, translated, and turned back into numbers', async () => {
    const writer = new OnnxWriter(17, 4);
    const places = writer.input('places', 'int64');
    const picked = writer.node('ai.onnx.ml.ArrayFeatureExtractor', [addStrings(writer, 'c', ['a', 'b', 'c']), places]);
    const flat = writer.node('Reshape', [picked, writer.integers([-1])]);
    const translation = { keys_strings: ['c', 'a'], values_strings: ['C', 'A'], default_string: '?' };
    const mapping = { cats_strings: ['b', 'c'], cats_int64s: [20, 30] };
    writer.output(flat).output(writer.node('ai.onnx.ml.LabelEncoder', [flat], translation));
    writer.output(writer.node('ai.onnx.ml.CategoryMapper', [flat], mapping)).output(places);
    expect(await resultsOf(writer, { places: tensor('int64', [3], [2, 0, 1]) })).toEqual([
      ['c', 'a', 'b'],
      ['C', 'A', '?'],
      { values: [30, -1, 20] },
      { values: [2, 0, 1] },
    ]);
  });

  test('are never taken for numbers', async () => {
    const writer = addTextClassifier(new OnnxWriter());
    const branch = new OnnxWriter().output('label');
    writer.output(writer.node('Cast', ['label'], { to: 7 })).output(writer.node('Transpose', ['maps']));
    writer.output(writer.node('If', [writer.input('c', 'bool')], { then_branch: branch, else_branch: branch }));
    await expect(readOnnx(writer.bytes())).rejects.toMatchObject({
      missing: ['Cast with text', 'Transpose with a map', 'a subgraph that gives text or maps'],
    });
  });
});
