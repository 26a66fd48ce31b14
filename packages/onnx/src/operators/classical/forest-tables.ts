// Turns branches and votes into the tables of a `forest` step, which has one comparison: at most the threshold.
import type { ForestStep, Work } from '@tensel/ir/internal';
import { invalidModel, TenselError } from '@tensel/ops/internal';
import { countTo } from './lists.ts';

export interface Forest extends Pick<ForestStep, 'visits'> {
  readonly roots: Int32Array;
  readonly branches: Int32Array;
  readonly thresholds: Float64Array;
  readonly columns: Int32Array;
  readonly weights: Float64Array;
  readonly featureCount: number;
}

export interface Branch {
  readonly mode: number;
  readonly feature: number;
  /** The threshold, or the members of a set. */
  readonly operand: number | Float64Array;
  readonly missingIsTrue: boolean;
  readonly whenTrue: number;
  readonly whenFalse: number;
}

/** By their numbers in opset 5. */
export const MODES = ['BRANCH_LEQ', 'BRANCH_LT', 'BRANCH_GTE', 'BRANCH_GT', 'BRANCH_EQ', 'BRANCH_NEQ'];
export const MEMBER_MODE = MODES.length;

/** For each mode, whether it holds for a value below its operand, equal to it, above it, and NaN. */
const TRUTHS = ['1100', '1000', '0110', '0010', '0100', '1011', '0100'].map((row) => Array.from(row, Number));

/** A row has to take a bounded time, and trees that share their nodes could make that of a small file very long. */
const MAX_VISITS = 2 ** 24;
const MAX_FEATURES = 2 ** 28;

const [double, single] = [new Float64Array(1), new Float32Array(1)];
const [doubleBits, singleBits] = [new BigInt64Array(double.buffer), new Int32Array(single.buffer)];

/** The largest float64 that is less, or NaN if none is. */
function justBelow(value: number): number {
  double[0] = value === 0 ? -0 : value;
  doubleBits[0] += value > 0 ? -1n : 1n;
  return double[0];
}

/** The largest float32 that is no greater. Every float32 is at most both or neither. */
export function roundDown(value: number): number {
  single[0] = value;
  if (single[0] > value) singleBits[0] += value > 0 ? -1 : 1;
  return single[0];
}

export function checkIndex(index: number, count: number, label: string): number {
  return Number.isInteger(index) && index >= 0 && index < count ? index : invalidModel(`there is no ${label} ${index}`);
}

/** The file's branches keep their numbers. A test that takes several comparisons adds branches after them. */
export class ForestTables {
  #branches: Int32Array;
  #thresholds: Float64Array;
  #count: number;
  #featureCount = 1;

  constructor(count: number) {
    // Even a forest of bare leaves has a branch, since a step has no empty input.
    this.#count = Math.max(count, 1);
    this.#branches = new Int32Array(4 * this.#count);
    this.#thresholds = new Float64Array(this.#count);
    this.#branches.fill(~0, 1, 4);
  }

  set(index: number, { mode, feature, operand, missingIsTrue, whenTrue, whenFalse }: Branch): void {
    const truths = TRUTHS[checkIndex(mode, TRUTHS.length, 'mode')];
    const [below, equal, above, unordered] = truths.map((holds) => (holds ? whenTrue : whenFalse));
    const missing = missingIsTrue ? whenTrue : unordered;
    this.#featureCount = Math.max(this.#featureCount, checkIndex(feature, MAX_FEATURES, 'feature') + 1);

    const compare = (threshold: number, atMost: number, greater: number, place = this.#add()): number => {
      const isNever = Number.isNaN(threshold);
      this.#branches.set([feature, isNever ? greater : atMost, greater, missing], 4 * place);
      this.#thresholds[place] = isNever ? 0 : threshold;
      return place;
    };
    const search = (members: Float64Array, place?: number): number => {
      if (members.length === 0) return place === undefined ? above : compare(0, above, above, place);
      const middle = members.length >> 1;
      const rest = compare(members[middle], equal, search(members.subarray(middle + 1)));
      return compare(justBelow(members[middle]), search(members.subarray(0, middle)), rest, place);
    };

    if (typeof operand !== 'number') search(operand.toSorted(), index);
    else if (Number.isNaN(operand)) compare(0, unordered, unordered, index);
    else if (below === equal) compare(operand, equal, above, index);
    else if (equal === above) compare(justBelow(operand), below, equal, index);
    else search(Float64Array.of(operand), index);
  }

  /** Refuses branches that lead in a circle. */
  *finish(roots: Int32Array, columns: Int32Array, weights: Float64Array): Work<Forest> {
    if (roots.length === 0) invalidModel('it has no trees');
    const branches = this.#branches.subarray(0, 4 * this.#count);
    const order = yield* parentsFirst(branches);
    const votesLeft = new Int32Array(columns.length);
    yield* countTo(columns.length, (index) => {
      const vote = columns.length - 1 - index;
      votesLeft[vote] = columns[vote] < 0 ? 1 : 1 + votesLeft[vote + 1];
    });
    const heights = new Int32Array(order.length);
    const visitsFrom = (node: number): number => (node < 0 ? votesLeft[~node] : heights[node]);
    yield* countTo(order.length, (index) => {
      const branch = order[order.length - 1 - index];
      heights[branch] = 1 + Math.max(visitsFrom(branches[4 * branch + 1]), visitsFrom(branches[4 * branch + 2]));
      heights[branch] = Math.max(heights[branch], 1 + visitsFrom(branches[4 * branch + 3]));
    });
    const visits = roots.reduce((sum, root) => sum + visitsFrom(root), 0);
    if (visits > MAX_VISITS) throw new TenselError('limit', `the trees' depths add up to more than ${MAX_VISITS}`);
    const thresholds = this.#thresholds.subarray(0, this.#count);
    return { roots, branches, thresholds, columns, weights, visits, featureCount: this.#featureCount };
  }

  #add(): number {
    if (this.#count === this.#thresholds.length) {
      const [branches, thresholds] = [new Int32Array(8 * this.#count), new Float64Array(2 * this.#count)];
      branches.set(this.#branches);
      thresholds.set(this.#thresholds);
      [this.#branches, this.#thresholds] = [branches, thresholds];
    }
    return this.#count++;
  }
}

/** A topological order. A node may have several parents, as in LightGBM's tests of categories. */
function* parentsFirst(branches: Int32Array): Work<Int32Array> {
  const count = branches.length / 4;
  const [parents, order] = [new Int32Array(count), new Int32Array(count)];
  let found = 0;
  yield* countTo(branches.length, (place) => {
    if (place % 4 > 0 && branches[place] >= 0) parents[branches[place]]++;
  });
  yield* countTo(count, (branch) => {
    if (parents[branch] === 0) order[found++] = branch;
  });
  yield* countTo(count, (index) => {
    if (index === found) invalidModel('the branches of a tree lead in a circle');
    for (let place = 4 * order[index] + 1; place % 4 > 0; place++) {
      if (branches[place] >= 0 && --parents[branches[place]] === 0) order[found++] = branches[place];
    }
  });
  return order;
}
