import { choice, type Fields, flag, integer, number, optional, pair } from '../../attributes.ts';
import { signature } from '../../operator.ts';

const aligningRules = {
  /** The height and width of each region's result. */
  sizes: pair(integer),
  /** Default `mean`. `max` takes the largest weighted corner of any sample, as ONNX defines it. */
  operation: optional(choice('mean', 'max')),
  /** Samples per bin along each axis. Default 0: one for each input pixel that a bin covers. */
  samplingRatio: optional(integer),
  /** From the regions' coordinates to the input's. Default 1. */
  scale: optional(number),
  /** Shifts the regions by half a pixel, and lets them be smaller than one. */
  halfPixel: flag,
};
export type Aligning = Fields<typeof aligningRules>;

export const roiAlignSignatures = {
  /** Inputs: the tensor `[batch, channels, height, width]`, regions `[count, 4]` as x1, y1, x2, y2, and each one's image. */
  roiAlign: signature({ required: 3, attributes: aligningRules }),
};
