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

/** By kind, as the docs list them. */
export const translatorGroups: Readonly<Record<string, Translators>> = {
  'Element-wise': elementwiseTranslators,
  Layout: { ...movingTranslators, ...shapingTranslators },
  Indexing: indexingTranslators,
  Products: { ...convolutionTranslators, ...productTranslators },
  Pictures: planeTranslators,
  'Along axes': reductionTranslators,
  Recurrent: recurrentTranslators,
  'Casts and signals': signalTranslators,
  Detection: detectionTranslators,
  'Control flow and variables': controlTranslators,
};

/** By the names of builtin and custom operators. */
export const translators: Translators = Object.assign({}, ...Object.values(translatorGroups));

export function takesComplex(type: string): boolean {
  return type === 'SHAPE' || [movingTranslators, signalTranslators].some((family) => Object.hasOwn(family, type));
}
