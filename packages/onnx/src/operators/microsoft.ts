// The domain `com.microsoft`. It is imported only for a file that uses it.
import type { Conversions } from '../node.ts';
import { blockQuantizedConversions } from './block-quantized.ts';
import { fusedConversions } from './fused.ts';
import { fusedAttentionConversions } from './fused-attention.ts';
import { groupQueryConversions } from './group-query-attention.ts';
import { imageConversions } from './images.ts';
import { indexingConversions } from './indexing.ts';
import { quantizedConversions } from './quantized.ts';
import { quantizedFusedConversions } from './quantized-fused.ts';

export const microsoftConversions: Conversions = {
  ...fusedConversions,
  ...fusedAttentionConversions,
  ...groupQueryConversions,
  ...quantizedFusedConversions,
  ...blockQuantizedConversions,
  DequantizeLinear: quantizedConversions.DequantizeLinear,
  GridSample: imageConversions.GridSample,
  Inverse: (node, [x]) => node.applyUnlisted('inverse', [x]),
  QuantizeLinear: quantizedConversions.QuantizeLinear,
  Trilu: indexingConversions.Trilu,
};
