import { choice, type Fields, flag, optional } from '../../attributes.ts';
import { signature } from '../../operator.ts';

const gridSamplingRules = {
  /** Default `linear`. `nearest` rounds halves to even. */
  filter: optional(choice('nearest', 'linear', 'cubic')),
  /** Default `zeros`. */
  padding: optional(choice('zeros', 'border', 'reflection')),
  /** Whether -1 and 1 are the centres of the corner pixels, not their outer edges. */
  alignCorners: flag,
  /** Makes `nearest` round halves up. */
  halvesUp: flag,
};
export type GridSampling = Fields<typeof gridSamplingRules>;

const cornerRules: Pick<typeof gridSamplingRules, 'alignCorners'> = { alignCorners: gridSamplingRules.alignCorners };

export const gridSampleSignatures = {
  /** A grid for `gridSample`. Inputs: affine matrices `[batch, axes, axes + 1]`, and the shape of the sampled result. */
  affineGrid: signature({ required: 2, attributes: cornerRules }),
  /** Inputs: the tensor `[batch, channels, ...sizes]`, and a grid `[batch, ...outputs, axes]` from -1 to 1, x first. */
  gridSample: signature({ required: 2, attributes: gridSamplingRules }),
};
