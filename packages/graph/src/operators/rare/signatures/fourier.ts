import { type Fields, flag } from '../../attributes.ts';
import { signature } from '../../operator.ts';

const transformingRules = {
  inverse: flag,
  /** The spectrum is that of a real signal, and holds only its first half. */
  oneSided: flag,
};
export type Transforming = Fields<typeof transformingRules>;

export const fourierSignatures = {
  /** Inputs: a signal whose last axis is `[real]` or `[real, imaginary]`, the axis, and optionally a length to cut or pad to. */
  fourier: signature({ required: 2, attributes: transformingRules }),
};
