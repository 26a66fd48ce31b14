// The attention operators of the domain com.microsoft, against ONNX Runtime.
import { toHalves } from '@tensel/formats';
import { backends } from '@tensel/testing/backends';
import { oneNode, runOnnxRuntime, tensor } from '@tensel/testing/onnx-cases';
import { describe, expect, test } from 'vitest';
import { readOnnx } from '../src/index.ts';
import { expectOutputsOn, seeded, weight } from './helpers.ts';

const { floats } = seeded(11);
const ints = (...values) => tensor('int32', [values.length], values);
const places = (...rows) => tensor('int64', [rows.length, rows[0].length], rows.flat());
const halves = (x) => (x?.dtype === 'float32' ? { dtype: 'float16', shape: x.shape, data: toHalves(x.data) } : x);
const outputs = (count, dtype = 'float32') => ({ outputs: Array(count).fill(dtype) });
const node = (operator, ...rest) => oneNode(`com.microsoft.${operator}`, ...rest);

/** Four heads of queries and two of keys, of size 32. `lengths` has each sequence's length after the run. */
function groupQuery({ tokens, lengths, past, keyTokens = tokens, packed, rotated, further = [], half, ...attributes }) {
  const batch = lengths.length;
  const cache = () => (past === undefined ? undefined : floats([batch, 2, past, 32]));
  const table = () => rotated && floats([12, rotated / 2], 0.6);
  const separate = [floats([batch, tokens, 128]), floats([batch, keyTokens, 64]), floats([batch, keyTokens, 64])];
  const operands = [
    ...(packed ? [floats([batch, tokens, 256]), undefined, undefined] : separate),
    cache(),
    cache(),
    ints(...lengths.map((length) => length - 1)),
    tensor('int32', [], [Math.max(...lengths)]),
    table(),
    table(),
    ...further,
  ];
  return node(
    'GroupQueryAttention',
    half ? operands.map(halves) : operands,
    { num_heads: 4, kv_num_heads: 2, do_rotary: rotated ? 1 : 0, ...attributes },
    outputs(3, half ? 'float16' : 'float32'),
  );
}

const prompt = { tokens: 5, lengths: [5, 5] };
const step = { tokens: 1, past: 6, lengths: [7, 7] };
const laterPrompt = { tokens: 3, past: 4, lengths: [7] };

const groupQueryCases = {
  'no cache': prompt,
  'an empty cache': { ...prompt, past: 0, scale: 0.3 },
  'a token': step,
  'several tokens after a past': { ...laterPrompt, rotated: 32 },
  'prompts of different lengths': { tokens: 5, past: 0, lengths: [2, 5, 1], rotated: 32 },
  'a token for sequences of different lengths': { ...step, lengths: [3, 7, 1], rotated: 32 },
  'a prompt into a cache with room': { ...prompt, past: 9 },
  'a token into a cache with room': { ...step, lengths: [4, 2] },
  'packed inputs': { ...laterPrompt, packed: true, rotated: 32 },
  'interleaved pairs in half of each head': { ...step, rotated: 16, rotary_interleaved: 1 },
  'position ids': { ...laterPrompt, rotated: 32, further: [places([9, 2, 2])] },
  'position ids for a token': { ...step, rotated: 16, further: [places([3], [8])] },
  'position ids for a first prompt': { ...prompt, rotated: 32, further: [places([2, 3, 9, 5, 6], [0, 0, 0, 1, 2])] },
  'a window over a prompt': { ...prompt, local_window_size: 2 },
  'a window over the cache': { ...step, lengths: [7, 4], local_window_size: 3 },
  'a soft cap and a bias': { ...laterPrompt, softcap: 1.5, further: [undefined, floats([1, 4, 3, 7])] },
  'a bias for all heads': { ...step, past: 9, lengths: [7, 5], further: [undefined, floats([2, 1, 1, 7])] },
  'no causal mask': { ...laterPrompt, causal: 0 },
  "a token on another layer's cache": { tokens: 1, keyTokens: 0, past: 6, lengths: [6, 4], rotated: 32 },
  "a prompt on another layer's cache": { tokens: 4, keyTokens: 0, past: 4, lengths: [4] },
  'the defaults spelt out': { ...step, smooth_softmax: -1, local_window_size: -1, softcap: { float: 0 }, qk_output: 0 },
  float16: { ...laterPrompt, half: true, packed: true, rotated: 32, further: [undefined, floats([1, 1, 3, 7])] },
};

const tokens = (count, width = 12) => floats([2, count, width]);
const heads = (count, size = 4) => floats([2, 3, count, size]);
const bias = (length = 36) => weight(floats([length], 0.5));
const padding = tensor('int32', [2, 5], [0, 1, 1, 1, 1, 1, 1, 1, 1, 1]);
const tables = (width) => [weight(floats([12, width])), weight(floats([12, width]))];
const ids = places([4, 0, 11], [1, 2, 3]);
const projection = (count) => [tokens(count), weight(floats([12, 36], 0.3)), bias()];
const [three, causal] = [{ num_heads: 3 }, { num_heads: 3, unidirectional: 1 }];
const fresh = (count) => [tokens(count), tokens(count), tokens(count)];
const multiHead = (...rest) => node('MultiHeadAttention', ...rest);
const rotary = (...rest) => node('RotaryEmbedding', ...rest);

const cases = {
  ...Object.fromEntries(
    Object.entries(groupQueryCases).map(([name, form]) => [`GroupQueryAttention with ${name}`, groupQuery(form)]),
  ),
  'RotaryEmbedding with heads as wide as its tables': rotary([tokens(3), ids, ...tables(2)], { num_heads: 0 }),
  'RotaryEmbedding with heads as an axis': rotary([heads(3, 8), ids, ...tables(4)], { interleaved: 1 }),
  'RotaryEmbedding with an offset': rotary([tokens(3), tensor('int64', [1], [5]), ...tables(3)]),
  'RotaryEmbedding with a scalar offset': rotary([heads(2), tensor('int64', [], [7]), ...tables(2)]),
  'RotaryEmbedding of a part of each head': rotary([tokens(3, 24), ids, ...tables(2)], {
    ...three,
    rotary_embedding_dim: 4,
  }),
  'RotaryEmbedding in float16': rotary(
    [tokens(3), ids, floats([12, 2]), floats([12, 2])].map(halves),
    {},
    outputs(1, 'float16'),
  ),
  'Attention with a present alone': node('Attention', projection(4), causal, outputs(2)),
  'Attention with an empty past': node(
    'Attention',
    [...projection(3), undefined, floats([2, 2, 3, 0, 4])],
    causal,
    outputs(2),
  ),
  'Attention with a past and a mask': node(
    'Attention',
    [...projection(2), padding, floats([2, 2, 3, 3, 4])],
    causal,
    outputs(2),
  ),
  'MultiHeadAttention with a bias and a past': multiHead(
    [...fresh(2), bias(), padding, floats([2, 1, 2, 5]), heads(3), heads(3)],
    causal,
    outputs(3),
  ),
  'MultiHeadAttention with a bias and a present alone': multiHead([...fresh(3), bias()], causal, outputs(3)),
  'MultiHeadAttention with a bias and no cache': multiHead([tokens(2), tokens(5), tokens(5, 6), bias(30)], three),
  'causal MultiHeadAttention with a lone query': multiHead([tokens(1), tokens(5), tokens(5)], causal),
  'causal MultiHeadAttention with more queries than keys': multiHead([tokens(5), tokens(2), tokens(2)], causal),
  'MultiHeadAttention on a cache for cross-attention': multiHead([tokens(2), heads(5), heads(5)], three),
  'MultiHeadAttention on such a cache, with a bias and a mask': multiHead(
    [tokens(1), heads(5), heads(5), bias(), padding],
    three,
  ),
  'MultiHeadAttention with its scores': multiHead(
    [tokens(1), heads(5), heads(5), bias(), undefined, floats([1, 3, 1, 5])],
    three,
    { outputs: ['float32', undefined, undefined, 'float32'] },
  ),
};

/** `[batch, tokens, heads, parts, size]` */
function packed(...parts) {
  const [batch, count] = parts[0].shape;
  const vectors = Array.from({ length: batch * count * 3 }, (_, index) =>
    parts.flatMap(({ data }) => [...data.subarray(4 * index, 4 * index + 4)]),
  );
  return tensor('float32', [batch, count, 3, parts.length, 4], vectors.flat());
}

describe.each(backends)('on %s', (backend) => {
  test.each(Object.entries(cases))('%s', async (_name, model) => {
    const [expected] = await runOnnxRuntime(model.bytes, model.inputs);
    await expectOutputsOn(backend, model, expected);
  });

  // ONNX Runtime takes packed inputs only on a GPU.
  test('MultiHeadAttention with packed inputs gives what separate ones do', async () => {
    const [query, key, value, shifts] = [...fresh(4), bias()];
    const separate = multiHead([query, key, value, shifts], three);
    const [expected] = await runOnnxRuntime(separate.bytes, separate.inputs);
    for (const operands of [
      [packed(query, key, value), undefined],
      [query, packed(key, value)],
    ]) {
      await expectOutputsOn(backend, multiHead([...operands, undefined, shifts], three), expected);
    }
  });
});

test.each([
  ['GroupQueryAttention with head_sink', groupQuery({ ...step, further: [undefined, undefined, floats([4])] })],
  ['GroupQueryAttention with smooth_softmax', groupQuery({ ...step, smooth_softmax: 1 })],
  ['GroupQueryAttention with sliding_window_cache', groupQuery({ ...step, sliding_window_cache: 1 })],
  ['GroupQueryAttention with k_quant_type "PER_TENSOR"', groupQuery({ ...step, k_quant_type: 'PER_TENSOR' })],
  ['RotaryEmbedding with is_packed_batching', rotary([tokens(3), ids, ...tables(2)], { is_packed_batching: 1 })],
  ['Attention with do_rotary', node('Attention', projection(2), { ...three, do_rotary: 1 })],
  [
    'MultiHeadAttention with past_sequence_length',
    multiHead([...fresh(1), ...Array(5).fill(undefined), ints(0)], three),
  ],
])('%s is refused', (missing, { bytes }) =>
  expect(readOnnx(bytes)).rejects.toMatchObject({ code: 'unsupported', missing: [`com.microsoft.${missing}`] }),
);
