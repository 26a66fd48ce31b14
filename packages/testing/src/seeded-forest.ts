// Forests as scikit-learn's and XGBoost's exporters write them, with seeded splits.
import { type OnnxAttributes, OnnxWriter } from './onnx-writer.ts';
import { seededRandom } from './seeded-values.ts';

export interface ForestShape {
  trees: number;
  features: number;
  classes: number;
  /** In each tree. */
  leaves: number;
  /** A boosted tree votes for one class, and one of a random forest for all. */
  isBoosted: boolean;
}

/** For features between 0 and 1. A split shares out its leaves at random, so paths differ in length as real ones do. */
function forestAttributes({ trees, features, classes, leaves, isBoosted }: ForestShape): OnnxAttributes {
  const random = seededRandom(trees + leaves);
  const below = (count: number): number => Math.floor(random() * count);
  const nodes: { tree: number; id: number; feature: number; threshold: number; children?: number[] }[] = [];
  const votes: { tree: number; id: number; column: number; weight: number }[] = [];
  for (let tree = 0; tree < trees; tree++) {
    const start = nodes.length;
    const grow = (count: number): number => {
      const id = nodes.length - start;
      const left = 1 + below(count - 1);
      const node: (typeof nodes)[number] = { tree, id, feature: below(features), threshold: left / count };
      nodes.push(node);
      if (count > 1) node.children = [grow(left), grow(count - left)];
      else if (isBoosted) votes.push({ tree, id, column: tree % classes, weight: (random() - 0.5) / 4 });
      else {
        const winner = below(classes);
        for (let column = 0; column < classes; column++) {
          votes.push({ tree, id, column, weight: column === winner ? 1 / trees : 0 });
        }
      }
      return id;
    };
    grow(leaves);
  }
  return {
    nodes_treeids: nodes.map(({ tree }) => tree),
    nodes_nodeids: nodes.map(({ id }) => id),
    nodes_featureids: nodes.map(({ feature }) => feature),
    nodes_modes: nodes.map(({ children }) => (children ? (isBoosted ? 'BRANCH_LT' : 'BRANCH_LEQ') : 'LEAF')),
    nodes_values: { floats: nodes.map(({ threshold }) => threshold) },
    nodes_truenodeids: nodes.map(({ children }) => children?.[0] ?? 0),
    nodes_falsenodeids: nodes.map(({ children }) => children?.[1] ?? 0),
    nodes_missing_value_tracks_true: nodes.map(() => (isBoosted ? below(2) : 0)),
    class_treeids: votes.map(({ tree }) => tree),
    class_nodeids: votes.map(({ id }) => id),
    class_ids: votes.map(({ column }) => column),
    class_weights: { floats: votes.map(({ weight }) => weight) },
    classlabels_int64s: Array.from({ length: classes }, (_, label) => label),
    post_transform: isBoosted ? 'SOFTMAX' : 'NONE',
  };
}

export function seededForest(shape: ForestShape): Uint8Array {
  const writer = new OnnxWriter();
  const x = writer.input('x', 'float32', ['rows', shape.features]);
  writer.nodeWith('ai.onnx.ml.TreeEnsembleClassifier', [x], ['label', 'scores'], forestAttributes(shape));
  return writer.output('label', 'int64').output('scores').bytes();
}
