// Small transformers, spelt out as PyTorch exports them.
import { createGraph } from '@tensel/graph';
import { NodeBuilder } from '@tensel/graph/internal';
import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';

export const LOWEST = -3.4028234663852886e38;

/** Graph operators as methods, and the chains that exporters write for sizes. */
export class Export extends NodeBuilder {
  /** Each softmax's result. As outputs they keep attention from being fused, which makes the oracle. */
  softmaxes = [];

  constructor(builder = createGraph(), random = seededRandom(11)) {
    super(builder);
    this.random = random;
  }

  weights(shape, deviation = shape[0] ** -0.5) {
    return this.builder.constant(seededTensor(this.random, shape, deviation));
  }

  sizeOf(x, axis) {
    return this.apply('gather', [this.shape(x), [axis]], { axis: 0 });
  }

  sizes(...parts) {
    return this.apply(
      'concat',
      parts.map((part) => (typeof part === 'number' ? [part] : part)),
      { axis: 0 },
    );
  }

  count(from, to) {
    return this.range(this.squeeze(from, [0]), this.squeeze(to, [0]), 1);
  }

  softmaxOf(scores, axis = -1) {
    this.softmaxes.push(this.apply('softmax', [scores], { axis }));
    return this.softmaxes.at(-1);
  }

  /** The graph, and the same graph with attention left unfused. */
  build(outputs) {
    return [outputs, { ...outputs, ...this.softmaxes }].map((ports) => this.builder.build(ports));
  }
}

export const [HEADS, KEY_HEADS, HEAD_SIZE, WORDS] = [4, 2, 6, 13];
const WIDTH = HEADS * HEAD_SIZE;

function causalMask(net, ids, attentionMask, pastLength) {
  const total = net.sizeOf(attentionMask, 1);
  const places = net.count(pastLength, net.add(pastLength, net.sizeOf(ids, 1)));
  const isLater = net.greater(net.count([0], total), net.reshape(places, [-1, 1]));
  // Older exports leave the causal part out where there is one token.
  const [whenTrue, whenFalse] = [isLater, net.and(isLater, net.not(isLater))].map((ref) =>
    createGraph().build({ ref }),
  );
  const isHidden = net.apply('if', [net.greater(net.sizeOf(ids, 1), 1)], { whenTrue, whenFalse });
  const isPadding = net.equal(net.unsqueeze(attentionMask, [1, 2]), 0);
  return net.where(
    net.or(isHidden, isPadding),
    net.builder.constant({ dtype: 'float32', shape: [], data: Float32Array.of(LOWEST) }),
    0,
  );
}

function rotated(net, x, cos, sin) {
  const half = net.div(net.sizeOf(x, 3), 2);
  const swapped = net.apply('concat', [net.neg(net.slice(x, half, [2 ** 62], [3])), net.slice(x, [0], half, [3])], {
    axis: -1,
  });
  // Phi-3 joins the features that do not rotate, even where there are none.
  const rest = net.slice(x, [HEAD_SIZE], [2 ** 62], [3]);
  return net.apply('concat', [net.add(net.mul(x, cos), net.mul(swapped, sin)), rest], { axis: -1 });
}

function repeated(net, x) {
  const [batch, heads, tokens, size] = [0, 1, 2, 3].map((axis) => net.sizeOf(x, axis));
  const wide = net.expand(net.unsqueeze(x, [2]), net.sizes(batch, heads, HEADS / KEY_HEADS, tokens, size));
  return net.reshape(wide, net.sizes(batch, net.mul(heads, HEADS / KEY_HEADS), tokens, size));
}

/** A Llama's layers. Without `pasts` they are those of a merged decoder's branch for the prompt. */
function layers(net, { ids, attentionMask, positions }, pasts, dtype) {
  const mask = causalMask(net, ids, attentionMask, pasts ? net.sizeOf(pasts[0], 2) : net.identity([0]));
  const angles = net.mul(net.unsqueeze(net.cast(positions, 'float32'), [1, 3]), net.weights([HEAD_SIZE], 0.3));
  let x = net.apply('gather', [net.weights([WORDS, WIDTH], 1), ids], { axis: 0 });
  const presents = [];
  for (const layer of [0, 1]) {
    const normed = net.mul(x, net.div(1, net.sqrt(net.add(net.reduce(net.pow(x, 2), [-1], 'mean', true), 1e-5))));
    const [batch, tokens] = [0, 1].map((axis) => net.sizeOf(normed, axis));
    const [query, key, value] = [HEADS, KEY_HEADS, KEY_HEADS].map((heads, index) => {
      const product = net.matmul(normed, net.weights([WIDTH, heads * HEAD_SIZE]));
      const split = net.transpose(net.reshape(product, net.sizes(batch, tokens, -1, HEAD_SIZE)), [0, 2, 1, 3]);
      return net.cast(index < 2 ? rotated(net, split, net.cos(angles), net.sin(angles)) : split, dtype);
    });
    const [keys, values] = [key, value].map((added, index) => {
      presents.push(pasts ? net.apply('concat', [pasts[2 * layer + index], added], { axis: -2 }) : added);
      return repeated(net, presents.at(-1));
    });
    const scores = net.cast(net.mul(net.matmul(query, net.transpose(keys, [0, 1, 3, 2])), 0.4), 'float32');
    const weights = net.softmaxOf(net.add(scores, net.slice(mask, [0], net.sizeOf(keys, 2), [3])));
    const mixed = net.transpose(net.cast(net.matmul(net.cast(weights, dtype), values), 'float32'), [0, 2, 1, 3]);
    x = net.add(x, net.matmul(net.reshape(mixed, net.sizes(batch, tokens, -1)), net.weights([WIDTH, WIDTH])));
  }
  return [net.matmul(x, net.weights([WIDTH, WORDS])), ...presents];
}

export const CACHES = ['0.key', '0.value', '1.key', '1.value'];
const OUTPUTS = ['logits', ...CACHES.map((name) => `present.${name}`)];
const named = (results) => Object.fromEntries(OUTPUTS.map((name, index) => [name, results[index]]));

/** A decoder, and its unfused twin. One that is `merged` has no twin, and a branch on `use_cache_branch`. */
export function decoder({ dtype = 'float32', merged = false } = {}) {
  const net = new Export();
  const [ids, attentionMask, positions] = ['input_ids', 'attention_mask', 'position_ids'].map((name) =>
    net.builder.input(name, 'int64', [null, null]),
  );
  const inputs = { ids, attentionMask, positions };
  const pasts = CACHES.map((name) =>
    net.builder.input(`past_key_values.${name}`, dtype, [null, KEY_HEADS, null, HEAD_SIZE]),
  );
  if (!merged) return net.build(named(layers(net, inputs, pasts, dtype)));
  const [whenTrue, whenFalse] = [pasts, undefined].map((own) => {
    const branch = new Export();
    return branch.builder.build(named(layers(branch, inputs, own, dtype)));
  });
  return net.build(
    named(net.applyAll('if', [net.builder.input('use_cache_branch', 'bool', [1])], { whenTrue, whenFalse })),
  );
}
