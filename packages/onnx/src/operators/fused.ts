// What ONNX Runtime's optimiser, and so Optimum, writes in place of common patterns.
import type { Ref } from '@tensel/graph';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';
import { sumOf, swish } from './elementwise.ts';
import { convolving, gemm, scaled, transposing } from './layers.ts';
import { activationOf } from './recurrent.ts';

function activated(node: OnnxNode, x: Ref, [alpha, beta]: (number | undefined)[]): Ref {
  const name = node.string('activation');
  if (name === 'Clip') return node.clip(x, alpha, beta);
  if (!name) return x;
  const [row, ...parameters] = activationOf(node, name, [[alpha], [beta]]);
  return node.apply(row, [x, ...parameters]);
}

const skipNorm =
  (centred: boolean): Conversion =>
  (node, [x, skip, scale, ...rest]) => {
    const [shift, bias] = centred ? rest : [undefined, ...rest];
    const sum = sumOf(node, x, bias, skip);
    const epsilon = node.number('epsilon', 1e-12);
    return [node.apply('layerNorm', [sum, scale, shift], { axis: -1, epsilon, centred }), undefined, undefined, sum];
  };

export const fusedConversions: Conversions = {
  BiasGelu: (node, inputs) => node.gelu(sumOf(node, ...inputs)),
  EmbedLayerNormalization(node, [ids, segmentIds, words, places, segments, scale, bias, mask, placeIds]) {
    // The operator's own kernel gives the lengths whatever this says.
    node.attribute('mask_index_type');
    const look = (table: Ref, indices: Ref): Ref => node.apply('gather', [table, indices], { axis: 0 });
    const positions = placeIds ?? node.apply('positions', [ids], { axis: 1 });
    const sum = sumOf(node, look(words, ids), look(places, positions), segments && look(segments, segmentIds));
    const lengths = node.reduce(mask ?? node.mul(ids, 0), [1], 'sum');
    return [
      node.apply('layerNorm', [sum, scale, bias], { axis: -1, epsilon: node.number('epsilon', 1e-12) }),
      lengths,
      sum,
    ];
  },
  FastGelu: (node, inputs) => node.geluTanh(sumOf(node, ...inputs)),
  FusedConv(node, [x, weights, bias, residual]) {
    const sum = sumOf(node, node.apply('conv', [x, weights, bias], convolving(node)), residual);
    return activated(node, sum, node.numbers('activation_params') ?? []);
  },
  FusedGemm: (node, inputs) =>
    activated(node, gemm(node, inputs), [
      node.optionalNumber('activation_alpha'),
      node.optionalNumber('activation_beta'),
    ]),
  FusedMatMul(node, inputs) {
    const operands = ['transBatchA', 'transBatchB'].map((name, index) =>
      node.flag(name) ? node.moveAxis(inputs[index], 0, -2) : inputs[index],
    );
    return scaled(node, node.apply('matmul', operands, transposing(node)), node.number('alpha', 1));
  },
  Gelu: (node, [x]) => node.gelu(x),
  QuickGelu: (node, [x]) => swish(node, x, node.number('alpha', 1.702)),
  SkipLayerNormalization: skipNorm(true),
  SkipSimplifiedLayerNormalization: skipNorm(false),
};
