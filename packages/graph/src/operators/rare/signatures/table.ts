// Operators that most models do without. The builder needs their signatures at once; their code is imported on demand.

import { detectionSignatures } from './detection.ts';
import { einsumSignatures } from './einsum.ts';
import { fourierSignatures } from './fourier.ts';
import { gridSampleSignatures } from './grid-sample.ts';
import { im2colSignatures } from './im2col.ts';
import { randomSignatures } from './random.ts';
import { recurrentSignatures } from './recurrent.ts';
import { regionSignatures } from './regions.ts';
import { roiAlignSignatures } from './roi-align.ts';
import { selectionSignatures } from './selection.ts';

/** Names each table, so that the published declarations keep their comments. */
type RareSignatures = typeof detectionSignatures &
  typeof einsumSignatures &
  typeof fourierSignatures &
  typeof gridSampleSignatures &
  typeof im2colSignatures &
  typeof randomSignatures &
  typeof recurrentSignatures &
  typeof regionSignatures &
  typeof roiAlignSignatures &
  typeof selectionSignatures;

export const rareSignatures: RareSignatures = {
  ...detectionSignatures,
  ...einsumSignatures,
  ...fourierSignatures,
  ...gridSampleSignatures,
  ...im2colSignatures,
  ...randomSignatures,
  ...recurrentSignatures,
  ...regionSignatures,
  ...roiAlignSignatures,
  ...selectionSignatures,
};
