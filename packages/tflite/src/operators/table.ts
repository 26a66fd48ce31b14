import type { Translators } from '../node.ts';
import { controlTranslators } from './control.ts';
import { convolutionTranslators } from './convolution.ts';
import { detectionTranslators } from './detection.ts';
import { elementwiseTranslators } from './elementwise.ts';
import { indexingTranslators } from './indexing.ts';
import { planeTranslators } from './planes.ts';
import { productTranslators } from './products.ts';
import { recurrentTranslators } from './recurrent.ts';
import { reductionTranslators } from './reduction.ts';
import { movingTranslators, shapingTranslators } from './shaping.ts';
import { signalTranslators } from './signals.ts';

/** By the names of builtin and custom operators. */
export const translators: Translators = {
  ...controlTranslators,
  ...convolutionTranslators,
  ...detectionTranslators,
  ...elementwiseTranslators,
  ...indexingTranslators,
  ...movingTranslators,
  ...planeTranslators,
  ...productTranslators,
  ...recurrentTranslators,
  ...reductionTranslators,
  ...shapingTranslators,
  ...signalTranslators,
};

export function takesComplex(type: string): boolean {
  return type === 'SHAPE' || [movingTranslators, signalTranslators].some((family) => Object.hasOwn(family, type));
}
