// Tree ensembles. The rules for two classes are ONNX Runtime's, which the exporters write their models for.
import type { Ref } from '@tensel/graph';
import { indicesTo } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../../node.ts';
import { type Ensemble, operationOf } from './ensembles.ts';
import { checkIndex, roundDown } from './forest-tables.ts';
import { areStrings, classesOf, labelAt } from './labels.ts';
import { constantOf } from './lists.ts';
import {
  asRows,
  bestColumn,
  columnsOf,
  exceeds,
  sideBySide,
  TRANSFORMS,
  type Transform,
  transformed,
  transformOf,
  withFirstClass,
} from './scores.ts';

/** The votes of all trees, combined. Only float64 features are compared and summed in float64. */
function walk(node: OnnxNode, x: Ref, { forest, aggregate, width, hasTally }: Ensemble): Ref {
  const { builder } = node;
  const dtype = x.dtype === 'float64' ? x.dtype : 'float32';
  const integers = (data: Int32Array, shape = [data.length]): Ref => builder.constant({ dtype: 'int32', shape, data });
  const floats = (values: Float64Array, round: (value: number) => number): Ref => {
    const data = dtype === 'float64' ? values.slice() : new Float32Array(values.length);
    node.converter.defer(dtype === 'float64' ? 0 : values.length, (start, end) => {
      for (let index = start; index < end; index++) data[index] = round(values[index]);
    });
    return builder.constant({ dtype, shape: [data.length], data });
  };
  const { roots, branches, thresholds, columns, weights, visits, featureCount } = forest;
  const tables = [
    integers(roots),
    integers(branches, [thresholds.length, 4]),
    floats(thresholds, roundDown),
    integers(columns),
    floats(weights, Math.fround),
  ];
  const attributes = { operation: operationOf(aggregate), visits, featureCount, width: hasTally ? 2 * width : width };
  const scores = node.applyUnlisted('forest', [asRows(node, x, dtype), ...tables], attributes);
  if (aggregate === 'mean') return node.div(scores, roots.length);
  // A target without a vote is 0.
  return aggregate === 'sum' ? scores : node.where(node.isInf(scores), 0, scores);
}

/** The columns that have no base value stay as they are. */
function plusBase(node: OnnxNode, scores: Ref, width: number, baseValues: ArrayLike<number>): Ref {
  if (baseValues.length === 0) return scores;
  const padded = indicesTo(width).map((column) => baseValues[column] ?? 0);
  return node.add(scores, constantOf(node, scores.dtype, padded));
}

interface Decision {
  /** The index of each row's class. */
  readonly winner: Ref;
  readonly scores: Ref;
}

/** Only a class with a vote or a base value can win. */
function amongMany(
  node: OnnxNode,
  sums: Ref,
  { width, baseValues, hasTally }: Ensemble,
  transform: Transform,
): Decision {
  const scores = plusBase(node, columnsOf(node, sums, 0, width), width, baseValues);
  const hasBase = baseValues.map(() => 1);
  const tally = hasTally && plusBase(node, columnsOf(node, sums, width, 2 * width), width, hasBase);
  const winner = bestColumn(node, tally ? node.where(node.greater(tally, 0), scores, -Infinity) : scores);
  return { winner, scores: transformed(node, scores, width, transform) };
}

/** Exporters mostly write one score, as votes for the first class, and mean it for the second. */
function betweenTwo(
  node: OnnxNode,
  sums: Ref,
  { baseValues, hasTally, listed }: Ensemble,
  transform: Transform,
): Decision {
  const isProbability = listed?.columns.size === 1 && !listed.hasNegative;
  const isListed = [0, 1].map((column) => Number(listed?.columns.has(column)));
  const tally = hasTally ? columnsOf(node, sums, 2, 4) : constantOf(node, sums.dtype, isListed, [1, 2]);
  const hasVote = node.greater(tally, 0);
  const based = plusBase(node, columnsOf(node, sums, 0, 2), 2, baseValues);
  const winnerBy = (score: Ref): Ref => exceeds(node, score, isProbability ? 0.5 : 0);
  const ofBoth = (scores: Ref): Ref => transformed(node, node.where(hasVote, scores, 0), 2, transform);

  const withoutSecond = (): Decision => {
    const score = columnsOf(node, based, 0);
    const scores = baseValues.length === 2 ? ofBoth(based) : withFirstClass(node, score, isProbability, transform);
    return { winner: winnerBy(score), scores };
  };
  if (!isListed[1]) return withoutSecond();

  const margin = baseValues.length === 2 && node.add(columnsOf(node, sums, 0), baseValues[1]);
  const both = margin ? sideBySide(node, [node.neg(margin), margin]) : based;
  const withSecond = { winner: winnerBy(columnsOf(node, both, 1)), scores: ofBoth(both) };
  if (!hasTally) return withSecond;

  const [hasSecond, otherwise] = [columnsOf(node, hasVote, 1), withoutSecond()];
  return {
    winner: node.where(node.squeeze(hasSecond, [1]), withSecond.winner, otherwise.winner),
    scores: node.where(hasSecond, withSecond.scores, otherwise.scores),
  };
}

function classify(node: OnnxNode, x: Ref, ensemble: Ensemble): Ref[] {
  const classes = classesOf(node, 'classlabels_int64s');
  const decide = classes.length === 2 ? betweenTwo : amongMany;
  const { winner, scores } = decide(node, walk(node, x, ensemble), ensemble, transformOf(node));
  // Where both of two classes have votes, ONNX Runtime gives 0 or 1, whatever integers they are labelled with.
  const givesIndex = classes.length === 2 && ensemble.listed?.columns.size === 2 && !areStrings(classes);
  return [givesIndex ? node.cast(winner, 'int64') : labelAt(node, winner, classes), node.cast(scores, 'float32')];
}

/** Of several targets, one without a vote is 0 whatever its base value. */
function regress(node: OnnxNode, x: Ref, ensemble: Ensemble, transform: Transform): Ref {
  const { width, baseValues, hasTally } = ensemble;
  const sums = walk(node, x, ensemble);
  const scores = plusBase(node, columnsOf(node, sums, 0, width), width, baseValues);
  const hasVote = hasTally && node.greater(columnsOf(node, sums, width, 2 * width), 0);
  return transformed(node, hasVote ? node.where(hasVote, scores, 0) : scores, width, transform);
}

export const treeConversions = (ensembleOf: (node: OnnxNode) => Ensemble): Conversions => ({
  TreeEnsemble(node, [x]) {
    const number = checkIndex(node.number('post_transform', 0), TRANSFORMS.length, 'post_transform');
    const scores = node.cast(regress(node, x, ensembleOf(node), TRANSFORMS[number]), x.dtype);
    if (number === 1 || number === 2) {
      const message = `post_transform ${number} is taken for ${TRANSFORMS[number]}, and only with several targets, as in ONNX Runtime; ONNX's text has ${TRANSFORMS[3 - number]}`;
      node.builder.note({ code: 'as-onnx-runtime', message, node: node.stored.name });
    }
    return scores;
  },
  TreeEnsembleClassifier: (node, [x]) => classify(node, x, ensembleOf(node)),
  TreeEnsembleRegressor: (node, [x]) => node.cast(regress(node, x, ensembleOf(node), transformOf(node)), 'float32'),
});
