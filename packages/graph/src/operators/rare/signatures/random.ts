import { choice, type Fields, number, optional } from '../../attributes.ts';
import { signature } from '../../operator.ts';

const drawingRules = {
  /** `uniform` lies from 0 up to 1; `normal` has a mean of 0 and a deviation of 1. */
  distribution: choice('uniform', 'normal'),
  /** With a seed, every run draws the same numbers. */
  seed: optional(number),
};
export type Drawing = Fields<typeof drawingRules>;

export const randomSignatures = {
  /** Inputs: the shape. It runs on the host, so that no plan keeps its numbers. */
  random: signature({ required: 1, attributes: drawingRules, dtypes: () => ['float32'] }),
};
