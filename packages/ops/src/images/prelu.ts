import { elementwise } from '../elementwise.ts';
import { invalidInput } from '../errors.ts';
import { broadcastShapes, formatShape, resolveAxis, sameShape } from '../shape.ts';
import { checkTensor, type Tensor } from '../tensor.ts';

export interface PreluOptions {
  /** The axis of `x` that a list of slopes runs along. Default 1, the channels of NCHW, or 0 if `x` is a list. */
  axis?: number;
}

/** `x < 0 ? x · slope : x`. The slope is one value, a list along `axis`, or a tensor that broadcasts to `x`. */
export function prelu(x: Tensor, slope: Tensor, { axis }: PreluOptions = {}): Tensor {
  checkTensor(x, 'the input of prelu');
  checkTensor(slope, 'the slope of prelu');
  const rank = x.shape.length;
  let { shape } = slope;
  if (axis !== undefined || (shape.length === 1 && rank > 0)) {
    const along = resolveAxis(axis ?? Math.min(1, rank - 1), rank);
    const count = slope.data.length;
    if (count !== 1 && (count !== x.shape[along] || !shape.includes(count))) {
      invalidInput(
        `a slope of shape ${formatShape(shape)} does not run along axis ${along} of ${formatShape(x.shape)}`,
      );
    }
    shape = x.shape.map((_, index) => (index === along ? count : 1));
  } else if (slope.data.length === 1) {
    shape = [];
  }
  if (!sameShape(broadcastShapes([x.shape, shape]), x.shape)) {
    invalidInput(`a slope of shape ${formatShape(shape)} does not broadcast to ${formatShape(x.shape)}`);
  }
  return elementwise('prelu', x, { ...slope, shape });
}
