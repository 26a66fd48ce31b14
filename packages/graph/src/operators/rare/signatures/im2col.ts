import { extend, flag, integer, optional } from '../../attributes.ts';
import { convolvingRules } from '../../conv.ts';
import { signature } from '../../operator.ts';
import { poolingRules } from '../../pool.ts';
import { type SlidingRules, slidingRules } from '../../window.ts';

const unstridedRules: Omit<SlidingRules, 'strides'> = {
  dilations: slidingRules.dilations,
  padding: slidingRules.padding,
};

export const im2colSignatures = {
  /** A convolution whose taps move. Inputs: the tensor, weights, each tap's offsets, and optionally a bias and a mask. */
  deformConv: signature({ required: 3, attributes: extend(convolvingRules, { offsetGroups: optional(integer) }) }),
  /** Where in the flattened input each result of `maxPool` lies. */
  maxPoolIndices: signature({
    required: 1,
    attributes: extend(poolingRules, { columnMajor: flag }),
    dtypes: () => ['int64'],
  }),
  /**
   * `[batch, channels, ...sizes]` to the elements of its windows, `[batch, channels, taps, windows]`.
   * Inputs: the tensor, the window's sizes and its strides.
   */
  unfold: signature({ required: 3, attributes: unstridedRules }),
  /** Adds up windows `[batch, channels * taps, windows]`. Inputs: those, the result's sizes and the window's. */
  fold: signature({ required: 3, attributes: slidingRules }),
};
