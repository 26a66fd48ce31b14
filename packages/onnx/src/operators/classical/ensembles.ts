// Reads and checks the attributes of the three tree ensembles. That may take seconds, so it is work that can pause.
import { FOREST_STARTS, type ForestStep, type Work } from '@tensel/ir/internal';
import { indicesTo, invalidModel } from '@tensel/ops/internal';
import type { StoredNode } from '../../model.ts';
import type { OnnxNode } from '../../node.ts';
import { checkIndex, type Forest, ForestTables, MEMBER_MODE } from './forest-tables.ts';
import { classesOf } from './labels.ts';
import { checkLength, countTo, readNumbers } from './lists.ts';
import { LEAF, readColumns, readNodes, type StoredNodes } from './stored-nodes.ts';
import { alwaysVotedFor, packVotes, readVotes, type Votes, type VoteTables } from './votes.ts';

export interface Ensemble {
  readonly forest: Forest;
  readonly aggregate: ForestStep['operation'] | 'mean';
  /** The number of classes or targets. */
  readonly width: number;
  readonly baseValues: Float64Array;
  /** Whether as many columns again count the votes for each, since one may get none and that changes the result. */
  readonly hasTally?: boolean;
  readonly listed?: Votes['listed'];
}

const AGGREGATES = { SUM: 'sum', AVERAGE: 'mean', MIN: 'min', MAX: 'max' } as const;
const NUMBERED_AGGREGATES = ['mean', 'sum', 'min', 'max'] as const;
const MAX_TARGETS = 2 ** 24;

export const operationOf = (aggregate: Ensemble['aggregate']): ForestStep['operation'] =>
  aggregate === 'mean' ? 'sum' : aggregate;

function targetCountOf(node: OnnxNode): number {
  const count = node.number('n_targets');
  return Number.isInteger(count) && count >= 1 && count <= MAX_TARGETS ? count : invalidModel(`n_targets is ${count}`);
}

function* readMissingIsTrue(node: OnnxNode, count: number): Work<Float64Array> {
  // A hint for the order of nodes in memory.
  for (const name of ['nodes_hitrates', 'nodes_hitrates_as_tensor']) node.attribute(name);
  const name = 'nodes_missing_value_tracks_true';
  const flags = yield* readNumbers(node, name);
  checkLength(name, flags, count, 0);
  return flags;
}

function* readBranches(node: OnnxNode, nodes: StoredNodes, { leaves, columns, weights }: VoteTables): Work<Forest> {
  const { modes, treeIds, placeOf } = nodes;
  const names = ['nodes_featureids', 'nodes_values', 'nodes_truenodeids', 'nodes_falsenodeids'];
  const [features, thresholds, trueIds, falseIds] = yield* readColumns(node, names, modes.length);
  const missingIsTrue = yield* readMissingIsTrue(node, modes.length);
  const numbers = new Int32Array(modes.length);
  let count = 0;
  yield* countTo(modes.length, (place) => {
    numbers[place] = modes[place] === LEAF ? leaves[place] : count++;
  });
  const tables = new ForestTables(count);
  yield* countTo(modes.length, (place) => {
    if (modes[place] === LEAF) return;
    tables.set(numbers[place], {
      mode: modes[place],
      feature: features[place],
      operand: thresholds[place],
      missingIsTrue: missingIsTrue[place] === 1,
      whenTrue: numbers[placeOf(treeIds[place], trueIds[place])],
      whenFalse: numbers[placeOf(treeIds[place], falseIds[place])],
    });
  });
  const roots = Int32Array.from(nodes.rootPlaces, (place) => numbers[place]);
  return yield* tables.finish(roots, columns, weights);
}

/** `inDoubt` gives the columns for which it matters whether they get a vote. */
function* readTrees(
  node: OnnxNode,
  prefix: 'class' | 'target',
  known: Pick<Ensemble, 'aggregate' | 'width' | 'baseValues'>,
  inDoubt: (listed: Votes['listed']) => number[],
): Work<Ensemble> {
  const nodes = yield* readNodes(node);
  const votes = yield* readVotes(node, prefix, known.width, nodes);
  const doubtful = inDoubt(votes.listed);
  const always = doubtful.length > 0 ? yield* alwaysVotedFor(votes, nodes) : undefined;
  const hasTally = doubtful.some((column) => !always?.has(column));
  const tables = yield* packVotes(
    votes,
    FOREST_STARTS[operationOf(known.aggregate)],
    hasTally ? known.width : undefined,
  );
  return { ...known, forest: yield* readBranches(node, nodes, tables), hasTally, listed: votes.listed };
}

function* readClassifier(node: OnnxNode): Work<Ensemble> {
  const width = classesOf(node, 'classlabels_int64s').length;
  const baseValues = yield* readNumbers(node, 'base_values');
  if (baseValues.length > width) checkLength('base_values', baseValues, width);
  return yield* readTrees(node, 'class', { aggregate: 'sum', width, baseValues }, ({ columns }) =>
    width > 2 ? indicesTo(width).slice(baseValues.length) : [...columns],
  );
}

function* readRegressor(node: OnnxNode): Work<Ensemble> {
  const width = targetCountOf(node);
  const aggregate = node.choice('aggregate_function', AGGREGATES);
  const baseValues = yield* readNumbers(node, 'base_values');
  checkLength('base_values', baseValues, width, 0);
  const inDoubt = width > 1 ? indicesTo(baseValues.length) : [];
  return yield* readTrees(node, 'target', { aggregate, width, baseValues }, () => inDoubt);
}

/** Opset 5 lists branches and leaves apart, and refers to them by their places. */
function* readGeneral(node: OnnxNode): Work<Ensemble> {
  const width = targetCountOf(node);
  const aggregate = NUMBERED_AGGREGATES[checkIndex(node.number('aggregate_function', 1), 4, 'aggregate_function')];
  const names = ['modes', 'featureids', 'splits', 'truenodeids', 'trueleafs', 'falsenodeids', 'falseleafs'];
  const [modes, features, splits, trueIds, trueIsLeaf, falseIds, falseIsLeaf] = yield* readColumns(
    node,
    names.map((name) => `nodes_${name}`),
  );
  const [targets, weights] = yield* readColumns(node, ['leaf_targetids', 'leaf_weights']);
  const missingIsTrue = yield* readMissingIsTrue(node, modes.length);
  const members = yield* readNumbers(node, 'membership_values');
  const rootIds = yield* readNumbers(node, 'tree_roots');
  const nodeOf = (id: number, isLeaf = 0): number =>
    isLeaf ? ~checkIndex(id, targets.length, 'leaf') : checkIndex(id, modes.length, 'node');

  let membersRead = 0;
  const nextSet = (): Float64Array => {
    const start = membersRead;
    if (start >= members.length) invalidModel('membership_values has fewer sets than there are tests of membership');
    while (membersRead < members.length && !Number.isNaN(members[membersRead])) membersRead++;
    return members.subarray(start, membersRead++);
  };
  const tables = new ForestTables(modes.length);
  yield* countTo(modes.length, (index) =>
    tables.set(index, {
      mode: modes[index],
      feature: features[index],
      operand: modes[index] === MEMBER_MODE ? nextSet() : splits[index],
      missingIsTrue: missingIsTrue[index] === 1,
      whenTrue: nodeOf(trueIds[index], trueIsLeaf[index]),
      whenFalse: nodeOf(falseIds[index], falseIsLeaf[index]),
    }),
  );
  const columns = new Int32Array(targets.length);
  yield* countTo(targets.length, (leaf) => {
    columns[leaf] = ~checkIndex(targets[leaf], width, 'target');
  });
  const roots = Int32Array.from(rootIds, (id) => nodeOf(id));
  return { forest: yield* tables.finish(roots, columns, weights), aggregate, width, baseValues: new Float64Array(0) };
}

const readers: Record<string, (node: OnnxNode) => Work<Ensemble>> = {
  'ai.onnx.ml.TreeEnsembleClassifier': readClassifier,
  'ai.onnx.ml.TreeEnsembleRegressor': readRegressor,
  'ai.onnx.ml.TreeEnsemble': readGeneral,
};

export const isEnsemble = ({ operator }: StoredNode): boolean => Object.hasOwn(readers, operator);

export function* readEnsemble(node: OnnxNode): Work<Ensemble> {
  const ensemble = yield* readers[node.stored.operator](node);
  // The conversion reads it.
  node.attribute('post_transform');
  node.checkAttributes();
  return ensemble;
}
