// The operators that ONNX Runtime's builder of language models writes for each layer of a decoder.
import type { Ref } from '@tensel/graph';
import { flattenFeatures } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import type { Conversions, OnnxNode } from '../node.ts';

/** GroupQueryAttention's inputs after `attention_bias`. */
const REFUSED_INPUTS = ['head_sink', 'k_scale', 'v_scale', 'q_norm_weight', 'k_norm_weight'];

/** These say more of inputs and outputs that are refused. */
const IDLE_ATTRIBUTES = ['qk_output', 'qk_norm_epsilon', 'kv_cache_bit_width'];

function tokenCount(node: OnnxNode, x: Ref): Ref {
  return node.apply('shape', [x], { start: -2, end: -1 });
}

/** 0, 1, 2 and so on, for the tokens of `x`. */
function tokenIndices(node: OnnxNode, x: Ref): Ref {
  return node.range(0, node.squeeze(tokenCount(node, x), [0]), 1);
}

/** Looking the rows up here, and not in `rotate`, lets all layers share them. */
function rowsAt(node: OnnxNode, tables: Ref[], places: Ref): Ref[] {
  return tables.map((table) => node.apply('gather', [table, places], { axis: 0 }));
}

/** For a first prompt, ONNX Runtime takes the very first id alone, and counts on from there in every sequence. */
function givenPlaces(node: OnnxNode, positionIds: Ref, x: Ref, total: Ref): Ref {
  const count = tokenCount(node, x);
  const isFirstPrompt = node.equal(node.cast(total, 'int64'), count);
  const counted = node.add(node.slice(positionIds, [0, 0], [1, 1]), tokenIndices(node, x));
  return node.where(isFirstPrompt, counted, node.slice(positionIds, [0], count, [1]));
}

function checkSupport(node: OnnxNode, furtherInputs: Ref[]): void {
  const refused = furtherInputs.findIndex(Boolean);
  if (refused >= 0) node.refuse(REFUSED_INPUTS[refused] ?? 'further inputs');
  // The builder writes -1 for "no".
  if (node.number('smooth_softmax', 0) === 1) node.refuse('smooth_softmax');
  if (node.flag('sliding_window_cache')) node.refuse('sliding_window_cache');
  for (const name of ['k_quant_type', 'v_quant_type']) node.word(name, 'NONE');
  for (const name of IDLE_ATTRIBUTES) node.attribute(name);
}

/** A query's own token is one of its window's. */
function reachOf(node: OnnxNode): [number, number] | undefined {
  const window = node.number('local_window_size', -1);
  if (window === 0) node.refuse('a local_window_size of 0');
  if (node.flag('causal', true)) return [window < 0 ? Infinity : window - 1, 0];
  return window < 0 ? undefined : node.refuse('a local window that is not causal');
}

/** All heads of queries come first, then those of keys, then those of values. */
function unpacked(node: OnnxNode, packed: Ref, heads: number, keyHeads: number): Ref[] {
  const allHeads = node.apply('reshape', [packed, [0, 0, heads + 2 * keyHeads, -1]], { zeroKeeps: true });
  const parts = node.applyAll('split', [allHeads, [heads, keyHeads, keyHeads]], { axis: 2, count: 3 });
  return parts.map((part) => flattenFeatures(node, part));
}

function groupQueryAttention(node: OnnxNode, inputs: Ref[]): Ref[] {
  const [pastKey, pastValue, lastPlaces, total, cosines, sines, positionIds, bias, ...furtherInputs] = inputs.slice(3);
  checkSupport(node, furtherInputs);
  if (!lastPlaces || !total) invalidModel('seqlens_k or total_sequence_length is missing');
  if (!inputs[1] !== !inputs[2] || !pastKey !== !pastValue) invalidModel('keys and values must be given together');
  const heads = node.number('num_heads');
  const keyHeads = node.number('kv_num_heads');
  const [query, key, value] = inputs[1] ? inputs : unpacked(node, inputs[0], heads, keyHeads);

  const lengths = node.add(node.reshape(lastPlaces, [-1]), 1);
  // New tokens end where their sequence does, but for a first prompt, which is padded at its end.
  const startsOf = (x: Ref): Ref => node.max(node.sub(lengths, node.cast(tokenCount(node, x), lengths.dtype)), 0);
  const placesOf = (x: Ref): Ref =>
    positionIds
      ? givenPlaces(node, positionIds, x, total)
      : node.add(node.unsqueeze(startsOf(x), [1]), node.cast(tokenIndices(node, x), lengths.dtype));
  const rotates = node.flag('do_rotary');
  const interleaved = node.flag('rotary_interleaved');
  if (rotates && !(cosines && sines)) invalidModel('do_rotary needs cos_cache and sin_cache');
  const rotated = (x: Ref, count: number): Ref =>
    rotates
      ? node.apply('rotate', [x, ...rowsAt(node, [cosines, sines], placesOf(x))], { heads: count, interleaved })
      : x;

  const operands = [rotated(query, heads), rotated(key, keyHeads), value];
  const results = node.applyAll('attention', [...operands, bias, pastKey, pastValue, lengths, startsOf(key), total], {
    heads,
    keyHeads,
    scale: node.number('scale', 0) || undefined,
    softcap: Math.max(0, node.number('softcap', 0)),
    reach: reachOf(node),
  });
  return results.slice(0, 3);
}

export const groupQueryConversions: Conversions = {
  GroupQueryAttention: groupQueryAttention,
  RotaryEmbedding(node, [x, positionIds, cosines, sines]) {
    if (node.flag('is_packed_batching')) node.refuse('is_packed_batching');
    // It is meant for extending the tables, which ONNX Runtime does not do either.
    node.attribute('scale');
    // Ids without axes for batch and tokens give the first token's place.
    const isOffset = node.less(node.rank(positionIds), 2);
    const steps = node.cast(node.where(isOffset, tokenIndices(node, x), 0), positionIds.dtype);
    const places = node.add(node.fitRank(positionIds, [2]), steps);
    return node.apply('rotate', [x, ...rowsAt(node, [cosines, sines], places)], {
      heads: node.number('num_heads', 0),
      size: node.number('rotary_embedding_dim', 0),
      interleaved: node.flag('interleaved'),
    });
  },
};
