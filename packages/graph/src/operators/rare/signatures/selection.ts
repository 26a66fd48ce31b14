import { flag } from '../../attributes.ts';
import { signature } from '../../operator.ts';

export const selectionSignatures = {
  /**
   * Inputs: boxes `[batch, count, 4]` as two corners or, if `centred`, as centre and size; scores
   * `[batch, classes, count]`; the most boxes per class; the largest intersection over union; the score to exceed.
   * Result: rows of image, class and box.
   */
  nonMaxSuppression: signature({ required: 2, attributes: { centred: flag }, dtypes: () => ['int64'] }),
  /** The coordinates `[rank, count]` of the elements that are not 0. */
  nonZero: signature({ required: 1, dtypes: () => ['int64'] }),
  /** The distinct slices along the first axis: where each first stands, which of them each slice is, and their counts. */
  unique: signature({ required: 1, attributes: { sorted: flag }, dtypes: () => ['int64', 'int64', 'int64'] }),
};
