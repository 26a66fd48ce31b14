import type { Conversions } from '../node.ts';
import { controlConversions } from './control.ts';
import { elementwiseConversions } from './elementwise.ts';
import { imageConversions } from './images.ts';
import { indexingConversions } from './indexing.ts';
import { layerConversions } from './layers.ts';
import { layoutConversions } from './layout.ts';
import { normConversions } from './norms.ts';
import { quantizedConversions } from './quantized.ts';
import { recurrentConversions } from './recurrent.ts';
import { reductionConversions } from './reductions.ts';
import { sourceConversions } from './sources.ts';
import { transformerConversions } from './transformers.ts';

/** The common operators of ONNX's own domain, by kind. */
export const conversionGroups: Conversions[] = [
  elementwiseConversions,
  layoutConversions,
  indexingConversions,
  sourceConversions,
  layerConversions,
  reductionConversions,
  normConversions,
  imageConversions,
  recurrentConversions,
  transformerConversions,
  quantizedConversions,
  controlConversions,
];

export const ownConversions: Conversions = Object.fromEntries(conversionGroups.flatMap(Object.entries));
