import type { Conversions } from '../node.ts';
import { controlConversions } from './control.ts';
import { elementwiseConversions } from './elementwise.ts';
import { imageConversions } from './images.ts';
import { indexingConversions } from './indexing.ts';
import { layerConversions } from './layers.ts';
import { layoutConversions } from './layout.ts';
import { reductionConversions } from './reductions.ts';
import { sourceConversions } from './sources.ts';

export const conversions: Conversions = {
  ...controlConversions,
  ...elementwiseConversions,
  ...imageConversions,
  ...indexingConversions,
  ...layerConversions,
  ...layoutConversions,
  ...reductionConversions,
  ...sourceConversions,
};
