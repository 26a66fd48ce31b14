import type { Translators } from '../node.ts';
import { constantTranslators } from './constants.ts';
import { controlTranslators } from './control.ts';
import { convolutionTranslators } from './convolution.ts';
import { detectionTranslators } from './detection.ts';
import { elementwiseTranslators } from './elementwise.ts';
import { gatheringTranslators } from './gathering.ts';
import { indexingTranslators } from './indexing.ts';
import { int8Translators } from './int8.ts';
import { normalizationTranslators } from './normalization.ts';
import { poolingTranslators } from './pooling.ts';
import { reductionTranslators } from './reduction.ts';
import { regionTranslators } from './regions.ts';
import { samplingTranslators } from './sampling.ts';
import { sequenceTranslators } from './sequences.ts';
import { shapingTranslators } from './shaping.ts';
import { tensorArrayTranslators } from './tensor-arrays.ts';
import { transformerTranslators } from './transformers.ts';

/** Every operator but Input, under MNN's name for it. */
export const translators: Translators = {
  ...constantTranslators,
  ...controlTranslators,
  ...convolutionTranslators,
  ...detectionTranslators,
  ...elementwiseTranslators,
  ...gatheringTranslators,
  ...indexingTranslators,
  ...int8Translators,
  ...normalizationTranslators,
  ...poolingTranslators,
  ...reductionTranslators,
  ...regionTranslators,
  ...samplingTranslators,
  ...sequenceTranslators,
  ...shapingTranslators,
  ...tensorArrayTranslators,
  ...transformerTranslators,
};
