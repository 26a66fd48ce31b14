// Support vector machines, laid out as LIBSVM has them. One without vectors is a linear model.
import type { Ref } from '@tensel/graph';
import { indicesTo, invalidModel, TenselError } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../../node.ts';
import { couple } from './coupling.ts';
import { classesOf, labelAt } from './labels.ts';
import { checkLength, constantOf, matrixOf, numbersOf, vectorOf } from './lists.ts';
import { asRows, bestColumn, columnsOf, dots, sideBySide, transformed, transformOf, withFirstClass } from './scores.ts';
import { kernelOf } from './svm-kernels.ts';

/** Each pair of classes has a classifier. */
const MAX_CLASSES = 1024;
const LEAST_CHANCE = 1e-7;

function pairsOf(count: number): [first: number, second: number][] {
  if (count < 2) invalidModel('it has one class');
  if (count > MAX_CLASSES) throw new TenselError('limit', `${count} classes are past the limit of ${MAX_CLASSES}`);
  return indicesTo(count).flatMap((first) =>
    indicesTo(count - first - 1).map((distance): [number, number] => [first, first + 1 + distance]),
  );
}

function pickColumns(node: OnnxNode, x: Ref, places: ArrayLike<number>, shape?: number[]): Ref {
  return node.apply('gather', [x, constantOf(node, 'int32', places, shape)], { axis: 1 });
}

/** A class's vectors have a row of coefficients for each other class. A positive margin speaks for a pair's first. */
function marginsOf(node: OnnxNode, kernels: Ref, sizes: Float64Array, pairs: [number, number][]): Ref {
  const others = sizes.length - 1;
  const coefficients = matrixOf(node, 'coefficients', others);
  let end = 0;
  const shares = Array.from(sizes, (size) => {
    end += size;
    return dots(node, columnsOf(node, kernels, end - size, end), columnsOf(node, coefficients, end - size, end));
  });
  checkLength('coefficients', coefficients.constant?.data ?? [], others * end);
  const all = sideBySide(node, shares);
  const ofFirst = pairs.map(([first, second]) => first * others + second - 1);
  const ofSecond = pairs.map(([first, second]) => second * others + first);
  const sums = node.add(pickColumns(node, all, ofFirst), pickColumns(node, all, ofSecond));
  return node.add(sums, vectorOf(node, 'rho', pairs.length));
}

/** From how far each pair's first class wins, to `[rows, count, count]`: how far each class beats each. */
function tournament(node: OnnxNode, wins: Ref, pairs: [number, number][], count: number): Ref {
  const places = new Int32Array(count * count);
  for (const [pair, [first, second]] of pairs.entries()) {
    places[first * count + second] = 1 + pair;
    places[second * count + first] = 1 + pairs.length + pair;
  }
  const outcomes = node.pad(sideBySide(node, [wins, node.sub(1, wins)]), [0, 1, 0, 0]);
  return pickColumns(node, outcomes, places, [count, count]);
}

/** ONNX Runtime adds the first `rho` to every score. */
function linearScores(node: OnnxNode, rows: Ref, width: number): Ref {
  const [rho = node.lacks('rho')] = numbersOf(node, 'rho');
  node.attribute('support_vectors');
  return node.add(dots(node, rows, matrixOf(node, 'coefficients', width)), rho);
}

function classifyLinearly(node: OnnxNode, rows: Ref, classes: string[] | bigint[]): Ref[] {
  const scores = linearScores(node, rows, classes.length);
  let winner = bestColumn(node, scores);
  if (classes.length === 2 && numbersOf(node, 'prob_a').length === 0) {
    const best = node.reduce(scores, [1], 'max');
    const isSigned = numbersOf(node, 'coefficients').some((weight) => weight < 0);
    winner = node.where(isSigned ? node.greater(best, 0) : node.greaterEqual(best, 0.5), 1, winner);
  }
  for (const name of ['prob_a', 'prob_b']) node.attribute(name);
  return [labelAt(node, winner, classes), transformed(node, scores, classes.length, transformOf(node))];
}

export const svmConversions: Conversions = {
  SVMClassifier(node, [x]) {
    const classes = classesOf(node, 'classlabels_ints');
    const [rows, kernel, count] = [asRows(node, x), kernelOf(node), classes.length];
    const sizes = numbersOf(node, 'vectors_per_class');
    if (sizes.every((size) => size === 0)) return classifyLinearly(node, rows, classes);
    checkLength('vectors_per_class', sizes, count);
    if (sizes.some((size) => size < 0)) invalidModel('a class has a negative number of vectors');

    const pairs = pairsOf(count);
    const vectorCount = sizes.reduce((sum, size) => sum + size);
    const margins = marginsOf(node, kernel(rows, matrixOf(node, 'support_vectors', vectorCount)), sizes, pairs);
    const wins = tournament(node, node.cast(node.greater(margins, 0), 'float32'), pairs, count);
    const label = labelAt(node, bestColumn(node, node.reduce(wins, [2], 'sum')), classes);
    const transform = transformOf(node);
    const slopeCount = numbersOf(node, 'prob_a').length && pairs.length;
    const [slopes, shifts] = ['prob_a', 'prob_b'].map((name) => vectorOf(node, name, slopeCount));
    if (slopeCount > 0) {
      const chances = node.sigmoid(node.neg(node.affine(margins, slopes, shifts)));
      const bounded = node.clip(chances, LEAST_CHANCE, 1 - LEAST_CHANCE);
      return [label, transformed(node, couple(node, tournament(node, bounded, pairs, count), count), count, transform)];
    }
    if (count === 2) return [label, withFirstClass(node, margins, transform !== 'NONE', transform)];
    return [label, transformed(node, margins, pairs.length, transform)];
  },
  SVMRegressor(node, [x]) {
    // ONNX Runtime applies none.
    transformOf(node);
    const [rows, kernel, count] = [asRows(node, x), kernelOf(node), node.number('n_supports', 0)];
    if (count > 0) checkLength('coefficients', numbersOf(node, 'coefficients'), count);
    const score = linearScores(node, count > 0 ? kernel(rows, matrixOf(node, 'support_vectors', count)) : rows, 1);
    return node.flag('one_class') ? node.affine(node.cast(node.greater(score, 0), 'float32'), 2, -1) : score;
  },
};
