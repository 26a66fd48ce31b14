// Walks decision trees. Several are walked in step and without a jump, so that their loads overlap and none is mispredicted.
import { FOREST_STARTS, type ForestStep } from '@tensel/ir/internal';
import { indicesTo } from '@tensel/ops/internal';
import type { Int, Pointer, Term } from '../vector/code.ts';
import { ELEMENT_BYTES, load } from '../vector/memory.ts';
import { f32, f64, i32, offsetBy } from '../vector/operations.ts';
import { constant } from '../vector/terms.ts';
import { WORD_BYTES } from './address.ts';
import { defineKernel } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';

const TREES_IN_STEP = 4;
const BRANCH_BYTES = 4 * WORD_BYTES;

interface ForestSpec {
  readonly type: 'f32' | 'f64';
  readonly operation: ForestStep['operation'];
}

const PARAMETERS = {
  ...addresses('features', 'roots', 'branches', 'thresholds', 'columns', 'weights', 'scores'),
  ...numbers('rows', 'trees', 'featureCount', 'width'),
};

export const forestKernel = defineKernel(
  'forest',
  (_: ForestSpec) => PARAMETERS,
  (fn, args, { type, operation }) => {
    const bytes = ELEMENT_BYTES[type];
    // Only float64 has scalar arithmetic. One sum of two float32 rounds the same through it.
    const loadFloat = (address: Pointer): Term<'f64'> =>
      type === 'f64' ? load('f64', address) : f64.fromF32(load('f32', address));
    const storeFloat = (address: Pointer, value: Term<'f64'>): void =>
      fn.store(type, address, type === 'f64' ? value : f32.fromF64(value));
    const combine = operation === 'sum' ? f64.add : f64[operation];

    /** A leaf stays as it is, and meanwhile looks at the first branch. */
    const descend = (node: Term<'i32'>, features: Pointer): Term<'i32'> => {
      const isLeaf = fn.let(i32.shiftRight(node, 31), 'isLeaf');
      const index = fn.let(i32.and(node, i32.xor(isLeaf, -1)), 'index');
      const branch = fn.let(offsetBy(args.branches, index, BRANCH_BYTES), 'branch');
      const value = fn.let(loadFloat(offsetBy(features, load('i32', branch), bytes)), 'value');
      const isAtMost = f64.lessEqual(value, loadFloat(offsetBy(args.thresholds, index, bytes)));
      const isNumber = f64.lessEqual(value, value);
      const way = i32.sub(i32.sub(3, i32.fromBool(isNumber)), i32.fromBool(isAtMost));
      const next = fn.let(load('i32', offsetBy(branch, way, WORD_BYTES)), 'next');
      return i32.xor(next, i32.and(i32.xor(next, node), isLeaf));
    };

    const addVotes = (leaf: Term<'i32'>, scores: Pointer): void => {
      const vote = fn.let(i32.xor(leaf, -1), 'vote');
      fn.doWhile(() => {
        const column = fn.let(load('i32', offsetBy(args.columns, vote, WORD_BYTES)), 'column');
        const score = fn.let(offsetBy(scores, i32.xor(column, i32.shiftRight(column, 31)), bytes), 'score');
        storeFloat(score, combine(loadFloat(score), loadFloat(offsetBy(args.weights, vote, bytes))));
        fn.advance(vote, 1);
        return i32.lessEqual(0, column);
      });
    };

    /** All rows pass through a few trees while those are in the cache. */
    const walk = (start: Int, end: Int, count: number): void =>
      fn.forAny(start, end, count, (tree) => {
        const roots = fn.let(offsetBy(args.roots, tree, WORD_BYTES), 'roots');
        fn.for(0, args.rows, 1, (row) => {
          const features = fn.let(offsetBy(args.features, i32.mul(row, args.featureCount), bytes), 'features');
          const nodes = indicesTo(count).map((index) => fn.let(load('i32', roots, index * WORD_BYTES), 'node'));
          fn.doWhile(() => {
            for (const node of nodes) fn.set(node, descend(node, features));
            const signs = nodes.reduce<Term<'i32'>>((all, node) => i32.and(all, node), constant('i32', -1));
            return i32.lessEqual(0, signs);
          });
          const scores = fn.let(offsetBy(args.scores, i32.mul(row, args.width), bytes), 'scores');
          for (const node of nodes) addVotes(node, scores);
        });
      });

    fn.for(0, i32.mul(args.rows, args.width), 1, (place) =>
      storeFloat(offsetBy(args.scores, place, bytes), constant('f64', FOREST_STARTS[operation])),
    );
    const inStep = fn.let(i32.sub(args.trees, i32.remU(args.trees, TREES_IN_STEP)), 'inStep');
    walk(0, inStep, TREES_IN_STEP);
    walk(inStep, args.trees, 1);
  },
);
