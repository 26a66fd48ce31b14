import { oneNode, tensor } from '@tensel/testing/onnx-cases';

export const floats = (...values) => ({ floats: values });
export const rows = (values, dtype = 'float32') => tensor(dtype, [values.length, values[0].length], values.flat());
export const column = (values, dtype = 'float32') => tensor(dtype, [values.length, 1], values);

export const classical = (operator, operands, attributes, options = {}) =>
  oneNode(`ai.onnx.ml.${operator}`, operands, attributes, { domainOpset: 3, ...options });

export const classifier = (operator, x, attributes) =>
  classical(operator, [x], attributes, { outputs: ['int64', 'float32'] });

/** A branch on feature 0. Its children are branches, or leaves, which are objects of weights by column. */
export const branch = (mode, threshold, whenTrue, whenFalse, missingIsTrue = 0) => ({
  mode: `BRANCH_${mode}`,
  threshold,
  children: [whenTrue, whenFalse],
  missingIsTrue,
});

/** The attributes for these trees. `prefix` is `class` or `target`. */
export function treeAttributes(prefix, trees) {
  const [nodes, votes] = [[], []];
  for (const [tree, root] of trees.entries()) {
    const start = nodes.length;
    const add = (given) => {
      const node = { tree, id: nodes.length - start, mode: 'LEAF', threshold: 0, missingIsTrue: 0, ...given };
      nodes.push(node);
      node.next = given.children?.map(add) ?? [0, 0];
      if (!given.children) votes.push(...Object.entries(given).map(([id, weight]) => [tree, node.id, +id, weight]));
      return node.id;
    };
    add(root);
  }
  return {
    nodes_treeids: nodes.map(({ tree }) => tree),
    nodes_nodeids: nodes.map(({ id }) => id),
    nodes_featureids: nodes.map(() => 0),
    nodes_modes: nodes.map(({ mode }) => mode),
    nodes_values: { floats: nodes.map(({ threshold }) => threshold) },
    nodes_truenodeids: nodes.map(({ next }) => next[0]),
    nodes_falsenodeids: nodes.map(({ next }) => next[1]),
    nodes_missing_value_tracks_true: nodes.map(({ missingIsTrue }) => missingIsTrue),
    [`${prefix}_treeids`]: votes.map((vote) => vote[0]),
    [`${prefix}_nodeids`]: votes.map((vote) => vote[1]),
    [`${prefix}_ids`]: votes.map((vote) => vote[2]),
    [`${prefix}_weights`]: { floats: votes.map((vote) => vote[3]) },
  };
}

/** Says "no" up to 0 and "ja ✓" above, with the scores as maps, as scikit-learn's exporter writes a classifier. */
export function addTextClassifier(writer) {
  const classes = { classlabels_strings: ['no', 'ja ✓'] };
  const trees = treeAttributes('class', [branch('LEQ', 0, { 0: 0.25 }, { 0: 1 })]);
  const x = writer.input('x', 'float32', ['rows', 1]);
  writer.nodeWith('ai.onnx.ml.TreeEnsembleClassifier', [x], ['found', 'scores'], { ...trees, ...classes });
  writer.node('Cast', ['found'], { to: 8 }, 'label');
  writer.node('ai.onnx.ml.ZipMap', ['scores'], classes, 'maps');
  return writer.output('label').output('maps');
}
