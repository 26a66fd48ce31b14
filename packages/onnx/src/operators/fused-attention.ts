// ONNX Runtime's Attention and MultiHeadAttention.
import type { Ref } from '@tensel/graph';
import { FAR, stack, unpackHeads } from '@tensel/graph/internal';
import type { Conversions, OnnxNode } from '../node.ts';
import { sumOf } from './elementwise.ts';

/** The size of one axis, as a list of one. */
function sizeAlong(node: OnnxNode, x: Ref, axis: number): Ref {
  return node.apply('shape', [x], { start: axis, end: axis + 1 || undefined });
}

/** It takes only the keys' shape, so that the mask is known before the layers run, as a cache in place requires. */
function paddingPenalty(node: OnnxNode, mask: Ref, key: Ref, pastKey: Ref | undefined, fill: number): Ref {
  const count = sumOf(node, sizeAlong(node, key, -2), pastKey && sizeAlong(node, pastKey, 2));
  const shape = node.apply('concat', [sizeAlong(node, key, 0), count, [1]], { axis: 0 });
  return node.cast(node.apply('paddingMask', [mask, node.expand(0, shape)], { fill }), key.dtype);
}

/** As many keys as queries, which aligns the first of each. But ONNX Runtime hides nothing from a lone query. */
function causalKeyCount(node: OnnxNode, [query, key]: Ref[]): Ref {
  const queries = sizeAlong(node, query, 1);
  return node.where(node.equal(queries, 1), sizeAlong(node, key, -2), queries);
}

function attend(node: OnnxNode, operands: Ref[], mask?: Ref, bias?: Ref, past: Ref[] = []): Ref[] {
  for (const name of ['do_rotary', 'past_present_share_buffer']) if (node.flag(name)) node.refuse(name);
  const fill = node.number('mask_filter_value', -10000);
  const penalty = mask && paddingPenalty(node, mask, operands[1], past[0], fill);
  const addends = (penalty || bias) && sumOf(node, penalty, bias);
  const isCausal = node.flag('unidirectional');
  const keyCount = isCausal && !past[0] ? causalKeyCount(node, operands) : undefined;
  return node.applyAll('attention', [...operands, addends, past[0], past[1], keyCount], {
    heads: node.number('num_heads'),
    scale: node.number('scale', 0) || undefined,
    reach: isCausal ? [Infinity, 0] : undefined,
    report: 'masked',
  });
}

/** `product` holds queries, keys and values side by side. Past and present hold keys and values along their first axis. */
export function selfAttention(node: OnnxNode, product: Ref, bias: Ref, [mask, past, scoreBias]: Ref[]): Ref[] {
  const sizes = node.numbers('qkv_hidden_sizes');
  const operands = node.applyAll('split', [sumOf(node, product, bias), sizes], { axis: -1, count: 3 });
  const earlier = past && node.applyAll('split', [past], { axis: 0, count: 2 }).map((half) => node.squeeze(half, [0]));
  const [result, keys, values] = attend(node, operands, mask, scoreBias, earlier);
  return [result, stack(node, [keys, values], 0)];
}

function unpacked(node: OnnxNode, query: Ref, key?: Ref, value?: Ref): Ref[] {
  const heads = node.number('num_heads');
  if (!key) return unpackHeads(node, query, heads, 3);
  return value ? [query, key, value] : [query, ...unpackHeads(node, key, heads, 2)];
}

function multiHeadAttention(node: OnnxNode, inputs: Ref[]): Ref[] {
  const [, , , bias, mask, scoreBias, pastKey, pastValue, pastLength, indirection] = inputs;
  if (pastLength) node.refuse('past_sequence_length');
  if (indirection) node.refuse('cache_indirection');
  // ONNX Runtime marks the hidden scores with other numbers than Tensel.
  if (node.flag('unidirectional') && node.isUsed(3)) node.refuse('unidirectional and the output qk');
  const [query, key, value] = unpacked(node, inputs[0], inputs[1], inputs[2]);
  const attendTo = (...operands: Ref[]): Ref[] => attend(node, operands, mask, scoreBias, [pastKey, pastValue]);
  if (!bias) return attendTo(query, key, value);

  const queryWidth = sizeAlong(node, query, -1);
  const biasedQuery = node.add(query, node.slice(bias, [0], queryWidth));
  // Keys and values whose heads are an axis are a cache for cross-attention, and hold their bias already.
  const keyValueBias = node.where(node.equal(node.rank(key), 3), node.slice(bias, queryWidth, [FAR]), 0);
  const withValueBias = (x: Ref): Ref => node.add(x, node.slice(keyValueBias, node.neg(sizeAlong(node, x, -1)), [FAR]));
  if (pastKey || node.isUsed(1, 2, 3)) {
    const biasedKey = node.add(key, node.slice(keyValueBias, [0], sizeAlong(node, key, -1)));
    return attendTo(biasedQuery, biasedKey, withValueBias(value));
  }
  // Such a cache must not be copied for each token. A bias on all keys cancels in the softmax, whose weights add up to 1.
  return [withValueBias(attendTo(biasedQuery, key, value)[0])];
}

export const fusedAttentionConversions: Conversions = {
  Attention: (node, [x, weights, bias, ...rest]) => selfAttention(node, node.matmul(x, weights), bias, rest),
  MultiHeadAttention: multiHeadAttention,
};
