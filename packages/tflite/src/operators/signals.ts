// The front ends of sound models. A complex tensor is a pair of real ones.
import type { Ref } from '@tensel/graph';
import type { Node, Translators } from '../node.ts';

const imaginaryPartOf = (node: Node, x: Ref): Ref => node.value(0).imaginary ?? node.filled(0, x.dtype, node.shape(x));

export const signalTranslators: Translators = {
  /** It converts levels as they are, and drops an imaginary part. */
  CAST(node) {
    const { ref } = node.value(0);
    if (node.outputTensor().type !== 'complex64') return node.stored(node.cast(ref, node.outputType()));
    const real = node.cast(ref, 'float32');
    return { ref: real, imaginary: imaginaryPartOf(node, real) };
  },
  COMPLEX_ABS: (node, x) => node.sqrt(node.add(node.square(x), node.square(imaginaryPartOf(node, x)))),
  IMAG: imaginaryPartOf,
  REAL: (_node, x) => x,
  /** Over the last two axes, which are cut or padded to the given lengths. A plain RFFT has a height of 1. */
  RFFT2D(node, x, lengths) {
    const [height, width] = [0, 1].map((axis) => node.pick(lengths, axis, 0));
    const rows = node.apply('fourier', [node.unsqueeze(x, [-1]), [-2], width], { oneSided: true });
    const isOneRow = node.numbers(lengths)?.[0] === 1;
    const spectrum = isOneRow ? node.slice(rows, [0], [1], [-3]) : node.apply('fourier', [rows, [-3], height]);
    return { ref: node.pick(spectrum, 0, -1), imaginary: node.pick(spectrum, 1, -1) };
  },
};
