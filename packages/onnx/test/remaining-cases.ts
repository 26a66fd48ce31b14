// The conformance cases that Tensel refuses, none of tier `core`: what each lacks, and why that is left out.
const named = (prefix, endings) => endings.split(' ').map((ending) => `${prefix}_${ending}`);

/** These core cases follow ONNX's text where ONNX Runtime and PyTorch agree on another result, which is Tensel's. */
export const differingCases = named('resize_downsample_scales', 'cubic_align_corners linear_align_corners');
/** Of the other tiers. */
export const otherDifferingCases = ['maxunpool_export_with_output_shape'];

export const remainingCases = [
  {
    missing: 'BitCast',
    reason: 'Narrow types are held widened, and no backend reinterprets bits.',
    cases: named(
      'bitcast',
      '2d_float32_to_int32 bool_to_uint8 float32_to_int32 float64_to_int64 int32_to_float32 int64_to_float64 ' +
        'int8_to_uint8 scalar_float32_to_int32 uint16_to_int16 uint32_to_int32',
    ),
  },
  {
    missing: 'CausalConvWithState',
    reason: 'It serves large language models. Its expanded form runs.',
    cases: named(
      'causal_conv_with_state',
      'b1_c1_degenerate basic decode_step fp16 kernel_size_one short_input_no_past_state silu silu_fp16 ' +
        'silu_with_past_state swish_alias with_bias with_bias_and_past_state with_past_state',
    ),
  },
  {
    missing: 'LinearAttention',
    reason: 'It serves large language models. Its expanded form runs.',
    cases: named(
      'linear_attention',
      'decode_step delta explicit_scale fp16 gated gated_delta gated_delta_beta_scalar gated_delta_gqa ' +
        'gated_delta_mqa gated_per_head_decay linear linear_t1_no_past no_past_explicit_zeros prefill_with_past',
    ),
  },
  { missing: 'MelWeightMatrix', reason: 'Exporters store the matrix as a weight.', cases: ['melweightmatrix'] },
  {
    missing: 'TfIdfVectorizer',
    reason: 'It belongs to text pipelines, which also need strings.',
    cases: named(
      'tfidfvectorizer_tf',
      'batch_onlybigrams_skip0 batch_onlybigrams_skip5 batch_uniandbigrams_skip5 only_bigrams_skip0 ' +
        'onlybigrams_levelempty onlybigrams_skip5 uniandbigrams_skip5',
    ),
  },
];
