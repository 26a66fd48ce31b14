import type { Conversions } from '../node.ts';

export const transformerConversions: Conversions = {
  Attention(node, inputs) {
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
  },
  RotaryEmbedding: (node, inputs) =>
    node.apply('rotate', inputs, {
      heads: node.optionalNumber('num_heads'),
      size: node.number('rotary_embedding_dim', 0),
      interleaved: node.flag('interleaved'),
    }),
  /** Writes new tokens into a cache, from each sequence's own position on. */
  TensorScatter(node, [cache, update, starts]) {
    const axis = node.number('axis', -2);
    let places = node.apply('positions', [update], { axis });
    if (starts) places = node.add(places, node.apply('alignWith', [starts, update], { axis: 0 }));
    if (node.choice('mode', { linear: false, circular: true })) {
      places = node.divisorSignedMod(places, node.apply('gather', [node.shape(cache), axis], { axis: 0 }));
    }
    const indices = node.expand(places, node.shape(update));
    return node.apply('scatterElements', [cache, indices, update], { axis });
  },
};
