// What MNN's converter fuses in language and diffusion models.
import type { Ref } from '@tensel/graph';
import { flattenFeatures, unpackHeads } from '@tensel/graph/internal';
import type { Table } from '@tensel/graph/internal/flatbuffers';
import { invalidModel, isFloat, unsupported } from '@tensel/ops/internal';
import type { Node, TranslatedRef, Translators } from '../node.ts';
import { rankOf, withRank } from '../ranks.ts';
import { Attention, Fmha, LayerNorm, Rope, Tag } from '../slots.ts';

const LOWEST_FLOAT = -3.4028234663852886e38;
const NO_CACHE = 'Attention keeps no keys or values from earlier runs: give the whole sequence in every run';

/** What to add to the scores. A scalar stands for the causal mask, and in a mask of integers 0 hides a key. */
function biasOf(node: Node, mask: Ref, query: Ref, key: Ref): Ref {
  const addends = isFloat(mask.dtype) ? mask : node.where(node.equal(mask, 0), node.identity(LOWEST_FLOAT), 0);
  if (rankOf(mask) > 0) return addends;
  const [rows, columns] = [query, key].map((x) => node.reshape(node.apply('positions', [x], { axis: 1 }), [-1]));
  const causal = node.where(node.less(node.unsqueeze(rows, [1]), columns), node.identity(-Infinity), 0);
  return node.where(node.equal(node.rank(mask), 0), causal, addends);
}

/**
 * Operands are `[batch, tokens, heads, size]`. MNN keeps the keys of earlier runs only for its own engine of language
 * models, which is no part of the file. Any other caller starts each run with an empty cache, and so does Tensel.
 */
function attention(node: Node, query: Ref, key: Ref, value: Ref, mask?: Ref, sinks?: Ref): TranslatedRef {
  const fields = node.parameters(Tag.Attention);
  if (sinks) unsupported('Attention with sinks');
  if (fields.int(Attention.sharedLayerIndex, -1) >= 0 || fields.string(Attention.sharedLayer)) {
    unsupported("Attention with another layer's cache");
  }
  if (!key || !value) invalidModel('its keys or values are missing');
  const swapHeadsAndTokens = (x: Ref): Ref => node.transpose(x, [0, 2, 1, 3]);
  // Values may come straight from a convolution, as `[tokens, heads * size, 1, 1]`.
  const values = node.inputs[2].layout === 'NC4HW4' ? node.reshape(value, node.shape(key)) : value;
  const operands = [query, key, values].map(swapHeadsAndTokens);
  const hasCache = fields.flag(Attention.hasCache, true);
  const mixed = node.apply('attention', [...operands, mask && biasOf(node, mask, query, key)], {
    scale: fields.float(Attention.scale) || undefined,
    reach: !mask && hasCache ? [Infinity, 0] : undefined,
  });
  if (hasCache) node.builder.note({ code: 'no-cache', message: NO_CACHE });
  const result = swapHeadsAndTokens(mixed);
  if (!fields.flag(Attention.isOutputPacked)) return flattenFeatures(node, result);
  const rows = node.apply('flatten', [result], { axis: 2 });
  return { ref: node.apply('reshape', [rows, [0, 0, 1, 1]], { zeroKeeps: true }), layout: 'NC4HW4' };
}

function normalizeHeads(node: Node, x: Ref, norm: Table | undefined): Ref {
  const [gamma, beta] = [norm?.floats(LayerNorm.gamma), norm?.floats(LayerNorm.beta)];
  if (!norm || !gamma?.length) return x;
  return node.apply(
    'layerNorm',
    [x, node.floats(gamma), beta?.length === gamma.length ? node.floats(beta) : undefined],
    {
      axis: -1,
      epsilon: norm.float(LayerNorm.epsilon),
      centred: !norm.flag(LayerNorm.useRmsNorm),
    },
  );
}

/** From `[tokens, heads * size, 1, 1]` to `[1, tokens, heads, size]`. The tables have a column for each rotated feature. */
function rope(node: Node, query: Ref, key: Ref, cosines: Ref, sines: Ref): TranslatedRef[] {
  const fields = node.parameters(Tag.Rope);
  const [heads, keyHeads, size] = [Rope.heads, Rope.keyHeads, Rope.headSize].map((slot) => fields.int(slot));
  if (Math.min(heads, keyHeads, size) <= 0) invalidModel('it does not say how many heads there are, or of what size');
  const stated = fields.int(Rope.rotatedSize);
  const half = (stated > 0 ? Math.min(stated, size) : size) >> 1;
  const [cos, sin] = [cosines, sines].map((table) => node.reshape(table, [1, -1, 1, 2 * half]));

  const rotated = (given: Ref, count: number, normSlot: Rope): TranslatedRef => {
    const tokens = node.unsqueeze(node.apply('reshape', [given, [0, count, size]], { zeroKeeps: true }), [0]);
    const x = normalizeHeads(node, tokens, fields.table(normSlot));
    const features = (start: number, end: number): Ref => node.slice(x, [start], [end], [3]);
    const join = (...parts: Ref[]): Ref => node.apply('concat', parts, { axis: 3 });
    const partners = join(node.neg(features(half, 2 * half)), features(0, half));
    const rotate = (pairs: Ref): Ref => node.add(node.mul(pairs, cos), node.mul(partners, sin));
    const ref = 2 * half === size ? rotate(x) : join(rotate(features(0, 2 * half)), features(2 * half, size));
    return { ref, layout: 'NHWC' };
  };
  return [rotated(query, heads, Rope.queryNorm), rotated(key, keyHeads, Rope.keyNorm)];
}

/** Attention without a mask, on `[batch, tokens, heads * size]`. */
function multiHead(node: Node, heads: number, operands: Ref[]): Ref {
  return withRank(node.apply('attention', operands, { heads }), 3);
}

export const transformerTranslators: Translators = {
  Attention: attention,

  FmhaV2(node, packed) {
    const heads = node.parameters(Tag.FmhaV2).int(Fmha.heads);
    return multiHead(node, heads, unpackHeads(node, packed, heads, 3));
  },

  Fmhca(node, query, packed) {
    const heads = node.parameters(Tag.Fmhca).int(Fmha.heads);
    return multiHead(node, heads, [query, ...unpackHeads(node, packed, heads, 2)]);
  },

  RoPE: rope,

  /** The second half of the features gates the first. Unlike MNN's `GELU`, this one is exact. */
  SplitGeLU(node, x, bias) {
    const [values, gates] = node.applyAll('split', [bias ? node.add(x, bias) : x], { axis: -1, count: 2 });
    return withRank(node.mul(values, node.gelu(gates)), rankOf(x));
  },
};
