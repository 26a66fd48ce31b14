import type { Ref } from '@tensel/graph';
import type { Conversions, OnnxNode } from '../node.ts';

function attention(node: OnnxNode, inputs: Ref[]): Ref[] {
  // Tensel takes every softmax in at least float32.
  node.attribute('softmax_precision');
  const [before, after] = ['left_window_size', 'right_window_size']
    .map((name) => node.number(name, -1))
    .map((size) => (size < 0 ? Infinity : size));
  const reach = [before, node.flag('is_causal') ? 0 : after] as const;
  return node.applyAll('attention', inputs, {
    heads: node.optionalNumber('q_num_heads'),
    keyHeads: node.optionalNumber('kv_num_heads'),
    scale: node.optionalNumber('scale'),
    softcap: node.number('softcap', 0),
    reach: reach.some(Number.isFinite) ? reach : undefined,
    report: (['product', 'capped', 'masked', 'weights'] as const)[node.number('qk_matmul_output_mode', 0)],
  });
}

/** Writes new tokens into a cache, from each sequence's own position on. */
function tensorScatter(node: OnnxNode, [cache, update, starts]: Ref[]): Ref {
  const axis = node.number('axis', -2);
  let places = node.apply('positions', [update], { axis });
  if (starts) places = node.apply('add', [places, node.apply('alignWith', [starts, update], { axis: 0 })]);
  if (node.choice('mode', { linear: false, circular: true })) {
    places = node.apply('divisorSignedMod', [places, node.sizeAlong(cache, axis)]);
  }
  const indices = node.apply('expand', [places, node.apply('shape', [update])]);
  return node.apply('scatterElements', [cache, indices, update], { axis });
}

export const transformerConversions: Conversions = {
  Attention: attention,
  RotaryEmbedding: (node, inputs) =>
    node.apply('rotate', inputs, {
      heads: node.optionalNumber('num_heads'),
      size: node.number('rotary_embedding_dim', 0),
      interleaved: node.flag('interleaved'),
    }),
  TensorScatter: tensorScatter,
};
