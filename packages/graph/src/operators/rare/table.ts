// The code of the rare operators, which only `loadOperators` imports. It is one module: with one for each family, bundlers
// cut the common code that they share into so many chunks that a page which needs none of them saves nothing.

import type { Implementations } from '../operator.ts';
import { detectionOperators } from './detection.ts';
import { einsumOperators } from './einsum.ts';
import { fourierOperators } from './fourier.ts';
import { gridSampleOperators } from './grid-sample.ts';
import { im2colOperators } from './im2col.ts';
import { randomOperators } from './random.ts';
import { recurrentOperators } from './recurrent.ts';
import { regionOperators } from './regions.ts';
import { roiAlignOperators } from './roi-align.ts';
import { selectionOperators } from './selection.ts';
import type { rareSignatures } from './signatures/table.ts';
import { unlistedOperators } from './unlisted.ts';

export const rareOperators: Implementations<typeof rareSignatures> & typeof unlistedOperators = {
  ...detectionOperators,
  ...einsumOperators,
  ...fourierOperators,
  ...gridSampleOperators,
  ...im2colOperators,
  ...randomOperators,
  ...recurrentOperators,
  ...regionOperators,
  ...roiAlignOperators,
  ...selectionOperators,
  ...unlistedOperators,
};
