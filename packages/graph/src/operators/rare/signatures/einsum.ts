import { text } from '../../attributes.ts';
import { signature } from '../../operator.ts';

export const einsumSignatures = {
  /** NumPy's `einsum`. Operands are multiplied from left to right. */
  einsum: signature({ required: 1, attributes: { equation: text } }),
};
