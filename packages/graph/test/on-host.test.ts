// Each case takes many pieces of work, and has results that are known without the operator.
import { createReferenceBackend } from '@tensel/ir/internal';
import type { Tensor } from '@tensel/ops';
import { abortedAtPause } from '@tensel/testing/pauses';
import { expect, test } from 'vitest';
import { createGraph, type GraphBuilder, type Ref } from '../src/index.ts';
import { openModel } from '../src/internal.ts';
import { rareOperators } from '../src/operators/rare/table.ts';

interface Case {
  operator: string;
  attributes?: object;
  inputs: Tensor[];
  /** Default: one float32. */
  dtypes?: Tensor['dtype'][];
  expected: number[][];
}

const listOf = (length: number, valueAt: (index: number) => number): number[] =>
  Array.from({ length }, (_, index) => valueAt(index));

function floats(shape: number[], valueAt: (index: number) => number): Tensor {
  const size = shape.reduce((a, b) => a * b, 1);
  return { dtype: 'float32', shape, data: Float32Array.from(listOf(size, valueAt)) };
}

const integers = (...values: number[]): Tensor => ({
  dtype: 'int64',
  shape: [values.length],
  data: BigInt64Array.from(values, BigInt),
});

const ORDER = 160;
/** Its inverse has 2 on the diagonal and -1 beside it, but ends in 1. Its determinant is 1. */
const minima = floats([ORDER, ORDER], (place) => 1 + Math.min(place % ORDER, Math.floor(place / ORDER)));
const inverseOfMinima = listOf(ORDER ** 2, (place) => {
  const distance = Math.abs((place % ORDER) - Math.floor(place / ORDER));
  return place === ORDER ** 2 - 1 ? 1 : ([2, -1][distance] ?? 0);
});

const FLAGS = 200_003;
const LENGTH = 70_001;
const DISTINCT = 1009;
/** Every 1009 in a row are all the remainders, out of order. */
const scrambled = (index: number): number => (index * 5) % DISTINCT;

// Unit squares with gaps between them. The later, the better.
const BOXES = 1500;
const cornersOf = (box: number): number[] => [2 * box, 0, 2 * box + 1, 1];
const corners = listOf(BOXES, (box) => box).flatMap(cornersOf);
const bestFirst = listOf(BOXES, (place) => BOXES - 1 - place);
const noOffsets = floats([1, BOXES, 4], () => 0);
const scoresAfterBackground = floats([1, BOXES, 2], (place) => (place % 2) * (1 + (place >> 1)));
const choosing = { limit: BOXES, maxOverlap: 0.5, minScore: 0 };

const byAnchor = (limitPerClass?: number): Case => ({
  operator: 'detectByAnchor',
  attributes: { ...choosing, classes: 1, classesPerBox: 1, limitPerClass, scales: [1, 1, 1, 1] },
  inputs: [
    noOffsets,
    scoresAfterBackground,
    floats([BOXES, 4], (place) => [2 * (place >> 2) + 0.5, 0.5, 1, 1][place % 4]),
  ],
  dtypes: ['float32', 'float32', 'float32', 'float32'],
  expected: [bestFirst.flatMap(cornersOf), listOf(BOXES, () => 0), bestFirst.map((box) => box + 1), [BOXES]],
});

const cases: Record<string, Case> = {
  'a determinant': { operator: 'determinant', inputs: [minima], expected: [[1]] },
  'many small determinants': {
    operator: 'determinant',
    inputs: [floats([50_000, 2, 2], (place) => [place >> 2, 0, 0, 2][place % 4])],
    expected: [listOf(50_000, (matrix) => 2 * matrix)],
  },
  'an inverse': { operator: 'inverse', inputs: [minima], expected: [inverseOfMinima] },
  'the places of truth values': {
    operator: 'nonZero',
    inputs: [{ dtype: 'bool', shape: [FLAGS], data: Uint8Array.from(listOf(FLAGS, (index) => index % 2)) }],
    dtypes: ['int64'],
    expected: [listOf(FLAGS >> 1, (index) => 2 * index + 1)],
  },
  'distinct values': {
    operator: 'unique',
    inputs: [floats([LENGTH], scrambled)],
    dtypes: ['int64', 'int64', 'int64'],
    expected: [
      listOf(DISTINCT, (index) => index),
      listOf(LENGTH, (index) => index % DISTINCT),
      listOf(DISTINCT, (index) => Math.ceil((LENGTH - index) / DISTINCT)),
    ],
  },
  'distinct long rows': {
    operator: 'unique',
    attributes: { sorted: true },
    inputs: [floats([23, 5000], (place) => (place % 5000 === 4999 ? -place : 0))],
    dtypes: ['int64', 'int64', 'int64'],
    expected: [listOf(23, (row) => 22 - row), listOf(23, (row) => 22 - row), listOf(23, () => 1)],
  },
  'non-maximum suppression': {
    operator: 'nonMaxSuppression',
    inputs: [floats([1, BOXES, 4], (place) => corners[place]), floats([1, 1, BOXES], (box) => box), integers(BOXES)],
    dtypes: ['int64'],
    expected: [bestFirst.flatMap((box) => [0, 0, box])],
  },
  'detection by class': {
    operator: 'detectByClass',
    attributes: { ...choosing, classes: 2, minObjectness: 0 },
    inputs: [noOffsets, scoresAfterBackground, floats([1, 2, 4 * BOXES], (place) => corners[place] ?? 1)],
    expected: [bestFirst.flatMap((box) => [1, box + 1, ...cornersOf(box)])],
  },
  "detection by each anchor's best class": byAnchor(),
  'detection within the classes of anchors': byAnchor(BOXES),
};

/** More than a run takes outside its operator. */
const PAUSES = 12;

function loadNode(inputs: Tensor[], apply: (graph: GraphBuilder, refs: Ref[]) => Ref[]) {
  const graph = createGraph();
  const refs = inputs.map(({ dtype }, index) => graph.input(String(index), dtype));
  return openModel(graph.build({ ...apply(graph, refs) }), createReferenceBackend());
}

test.each(Object.entries(cases))('%s can be aborted, and the next run is right', async (_, given) => {
  const { operator, attributes, inputs, dtypes = ['float32'], expected } = given;
  await using model = await loadNode(inputs, (graph, refs) => graph.addUnlisted(operator, refs, dtypes, attributes));
  const run = (signal: AbortSignal) => model.run({ ...inputs }, { signal });
  await expect(abortedAtPause(PAUSES, run)).rejects.toBe('aborted');
  const results = Object.values(await abortedAtPause(Infinity, run));
  // An inverse has zeros of either sign.
  expect(results.map(({ data }) => Array.from(data, (value) => Number(value) + 0))).toEqual(expected);
});

test('drawing random numbers can be aborted, and the seed then gives the same ones', async () => {
  const drawing = { distribution: 'uniform', seed: 1 } as const;
  await using model = await loadNode([integers(1)], (graph, refs) => graph.applyAll('random', refs, drawing));
  const draw = async (length: number, signal?: AbortSignal) =>
    (await model.run({ 0: integers(length) }, { signal }))[0].data as Float32Array;
  const few = await abortedAtPause(PAUSES, (signal) => draw(100, signal));
  await expect(abortedAtPause(PAUSES, (signal) => draw(2 ** 19, signal))).rejects.toBe('aborted');
  const many = await draw(2 ** 19);
  expect(many.subarray(0, 100)).toEqual(few);
  expect(many.reduce((sum, value) => sum + value) / many.length).toBeCloseTo(0.5, 2);
});

test('every operator that runs on the host has a case here', () => {
  const onHost = Object.entries(rareOperators).flatMap(([name, operator]) => ('run' in operator ? [name] : []));
  expect(new Set(onHost)).toEqual(new Set(['random', ...Object.values(cases).map(({ operator }) => operator)]));
});
