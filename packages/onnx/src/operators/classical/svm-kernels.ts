// The kernel functions of support vector machines.
import type { Ref } from '@tensel/graph';
import { indicesTo, type WideTensor } from '@tensel/ops/internal';
import type { OnnxNode } from '../../node.ts';
import { checkLength, constantOf, numbersOf } from './lists.ts';
import { columnsOf, dots } from './scores.ts';

/** From rows and support vectors to a value for each pair of them. */
type KernelFunction = (x: Ref, vectors: Ref) => Ref;

/** The most that `gamma * |v|²` may be for a product to give the distances: its rounding error grows with that. */
const LARGEST_SPREAD = 32;
/** Each is a few nodes, and holds all its differences at once. */
const MOST_FEATURE_GROUPS = 64;

function centreOf({ shape: [count, features], data }: WideTensor): { centre: Float32Array; largestSquare: number } {
  const sums = new Float64Array(features);
  for (let place = 0; place < data.length; place++) sums[place % features] += data[place] as number;
  const centre = Float32Array.from(sums, (sum) => sum / count);
  let largestSquare = 0;
  for (let start = 0; start < data.length; start += features) {
    let square = 0;
    for (let at = 0; at < features; at++) square += ((data[start + at] as number) - centre[at]) ** 2;
    largestSquare = Math.max(largestSquare, square);
  }
  return { centre, largestSquare };
}

/** `|x|² + |v|² - 2 x·v`, which cancels least about the vectors' centre. */
function distancesByProduct(node: OnnxNode, x: Ref, vectors: Ref, centre: Ref): Ref {
  const [a, b] = [node.sub(x, centre), node.sub(vectors, centre)];
  const squares = node.add(node.reduce(node.square(a), [1], 'sum', true), node.reduce(node.square(b), [1], 'sum'));
  return node.relu(node.affine(dots(node, a, b), -2, squares));
}

function distancesByDifferences(node: OnnxNode, x: Ref, vectors: Ref, features: number): Ref {
  const size = Math.ceil(features / MOST_FEATURE_GROUPS);
  const distancesIn = (group: number): Ref => {
    const [a, b] = [x, vectors].map((each) => columnsOf(node, each, group * size, (group + 1) * size));
    return node.reduce(node.squaredDifference(node.unsqueeze(a, [2]), node.transpose(b)), [1], 'sum');
  };
  const [first, ...others] = indicesTo(Math.ceil(features / size));
  return others.reduce((sum, group) => node.add(sum, distancesIn(group)), distancesIn(first));
}

function radial(node: OnnxNode, x: Ref, vectors: Ref, gamma: number): Ref {
  const { centre, largestSquare } = centreOf(vectors.constant as WideTensor);
  // Broadcasting would take rows of one feature.
  const rows = node.apply('reshape', [x, [0, centre.length]], { zeroKeeps: true });
  const distances =
    gamma * largestSquare <= LARGEST_SPREAD
      ? distancesByProduct(node, rows, vectors, constantOf(node, 'float32', centre))
      : distancesByDifferences(node, rows, vectors, centre.length);
  return node.exp(node.mul(distances, -gamma));
}

export function kernelOf(node: OnnxNode): KernelFunction {
  const parameters = numbersOf(node, 'kernel_params');
  checkLength('kernel_params', parameters, 3, 0);
  const [gamma = 0, shift = 0, degree = 0] = parameters;
  const scaled: KernelFunction = (x, vectors) => node.affine(dots(node, x, vectors), gamma, shift);
  return node.choice<KernelFunction>('kernel_type', {
    LINEAR: (x, vectors) => dots(node, x, vectors),
    POLY: (x, vectors) => node.pow(scaled(x, vectors), degree),
    RBF: (x, vectors) => radial(node, x, vectors, gamma),
    SIGMOID: (x, vectors) => node.tanh(scaled(x, vectors)),
  });
}
