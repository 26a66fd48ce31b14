// The operators that ONNX Runtime's optimiser writes.
import { oneNode, tensor } from '@tensel/testing/onnx-cases';
import { test } from 'vitest';
import { expectSameAsOnnxRuntime, seeded, weight } from './helpers.ts';

const { floats, integers } = seeded(3);
const weights = (...shape) => weight(floats(shape, 0.3));
const tokens = (count = 5, width = 12) => floats([2, count, width]);
const padding = tensor('int32', [2, 5], [1, 1, 1, 0, 0, 1, 1, 1, 1, 1]);
const withSum = { outputs: ['float32', undefined, undefined, 'float32'] };
const withCache = { outputs: ['float32', 'float32', 'float32'] };
const projection = () => [tokens(), weights(12, 36), weights(36)];

function quantizedEmbedding(dtype, hasSegments) {
  const [low, high] = dtype === 'int8' ? [-128, 127] : [0, 255];
  const each = (make) =>
    [[9, 12], [7, 12], [2, 12], [12], [12]].map((shape, index) =>
      index !== 2 || hasSegments ? weight(make(shape, index)) : undefined,
    );
  const operands = [
    integers('int32', [2, 5], 0, 8),
    hasSegments ? integers('int32', [2, 5], 0, 1) : undefined,
    ...each((shape) => integers(dtype, shape, low, high)),
    padding,
    ...each((_, index) => tensor('float32', [], [0.01 * (1 + index)])),
    ...each(() => integers(dtype, [], low + 100, high - 100)),
  ];
  return ['QEmbedLayerNormalization', operands, { epsilon: 0.01 }, { outputs: ['float32', 'int32'] }];
}

test.each([
  quantizedEmbedding('uint8', true),
  quantizedEmbedding('int8', false),
  ['Inverse', [floats([2, 3, 4, 4])]],
  ['Inverse', [tensor('float32', [2, 2], [0, 2, 4, 0])]],
  ['Trilu', [floats([2, 3, 4]), tensor('int64', [], [1])], { upper: 0 }],
  ['Gelu', [tokens()]],
  ['BiasGelu', [tokens(), weights(12)]],
  ['FastGelu', [tokens(), weights(12)]],
  ['QuickGelu', [tokens()]],
  ['SkipLayerNormalization', [tokens(), tokens(), weights(12), weights(12), weights(12)], { epsilon: 0.01 }, withSum],
  ['SkipSimplifiedLayerNormalization', [tokens(), tokens(), weights(12), weights(12)], { epsilon: 0.01 }, withSum],
  [
    'EmbedLayerNormalization',
    [
      integers('int32', [2, 5], 0, 8),
      integers('int32', [2, 5], 0, 1),
      weights(9, 12),
      weights(7, 12),
      weights(2, 12),
      weights(12),
      weights(12),
      padding,
    ],
    {},
    { outputs: ['float32', 'int32', 'float32'] },
  ],
  ['Attention', [...projection(), padding], { num_heads: 3 }],
  ['Attention', [...projection(), tensor('int32', [2], [2, 4])], { num_heads: 2, scale: 0.3 }],
  ['Attention', [...projection(), undefined, undefined, floats([1, 3, 5, 5])], { num_heads: 3, unidirectional: 1 }],
  ['Attention', [tokens(), weights(12, 21), weights(21)], { num_heads: 3, qkv_hidden_sizes: [6, 6, 9] }],
  ['MultiHeadAttention', [tokens(3), tokens(), tokens(5, 6), weights(30), padding], { num_heads: 3 }],
  [
    'MultiHeadAttention',
    [tokens(2), tokens(2), tokens(2), undefined, padding, undefined, floats([2, 3, 3, 4]), floats([2, 3, 3, 4])],
    { num_heads: 3, unidirectional: 1 },
    withCache,
  ],
  ['FusedConv', [floats([1, 3, 5, 4]), weights(4, 3, 1, 1), weights(4), floats([1, 4, 5, 4])], { activation: 'Relu' }],
  [
    'FusedConv',
    [floats([1, 3, 5, 4]), weights(4, 3, 2, 2)],
    { activation: 'Clip', activation_params: { floats: [0, 0.5] } },
  ],
  ['FusedGemm', [floats([3, 4]), weights(4, 5), weights(5)], { activation: 'LeakyRelu', activation_alpha: 0.2 }],
  ['FusedMatMul', [floats([3, 2, 4]), floats([2, 5, 4])], { transBatchA: 1, transB: 1, alpha: 0.5 }],
])('%s (%#)', (operator, ...rest) => expectSameAsOnnxRuntime(oneNode(`com.microsoft.${operator}`, ...rest)));

test('SimplifiedLayerNormalization', () =>
  expectSameAsOnnxRuntime(oneNode('SimplifiedLayerNormalization', [tokens(), weights(12)], { epsilon: 0.01 })));
