import type { Translators } from '../node.ts';
import { BatchMatMul, FullyConnected } from '../slots.ts';

export const productTranslators: Translators = {
  BATCH_MATMUL(node, a) {
    const [transposeA, transposeB] = [BatchMatMul.transposeA, BatchMatMul.transposeB].map((slot) =>
      node.options.flag(slot),
    );
    return node.apply('matmul', [a, node.weights(1)], { transposeA, transposeB });
  },

  /** Unless it keeps its rank, the input is cut into rows as long as those of the weights, whatever its shape. */
  FULLY_CONNECTED(node, x) {
    if (node.options.byte(FullyConnected.weightsFormat) !== 0) node.refuse('shuffled weights');
    const weights = node.weights(1);
    const depth = node.apply('shape', [node.value(1).ref], { start: -1 });
    const keepsRank = node.options.flag(FullyConnected.keepsRank);
    const rows = keepsRank ? x : node.reshape(x, node.join([-1], depth));
    const sums = node.apply('matmul', [rows, weights], { transposeB: true });
    const bias = node.bias(2);
    return node.activate(bias ? node.add(sums, node.reshape(bias, [-1])) : sums, FullyConnected.activation);
  },
};
