import { shortTimeFourier } from '@tensel/graph/internal';
import type { Conversion, Conversions } from '../node.ts';
import { sumOf } from './elementwise.ts';

/** A window that is a sum of cosines, with these weights. */
const cosineWindow =
  (...weights: number[]): Conversion =>
  (node, [given]) => {
    const size = node.cast(given, 'float64');
    const period = node.sub(size, node.flag('periodic', true) ? 0 : 1);
    const phase = node.div(node.range(0, size, 1), period);
    const waves = weights.map((weight, order) => node.mul(node.cos(node.mul(phase, 2 * Math.PI * order)), weight));
    return node.cast(sumOf(node, ...waves), node.dtype('output_datatype', 'float32'));
  };

export const signalConversions: Conversions = {
  BlackmanWindow: cosineWindow(0.42, -0.5, 0.08),
  DFT(node, [x, length, axis]) {
    const attributes = { inverse: node.flag('inverse'), oneSided: node.flag('onesided') };
    return node.apply('fourier', [x, axis ?? [node.opset < 20 ? node.number('axis', 1) : -2], length], attributes);
  },
  HammingWindow: cosineWindow(25 / 46, -21 / 46),
  HannWindow: cosineWindow(0.5, -0.5),
  STFT: (node, inputs) => shortTimeFourier(node, inputs, node.flag('onesided', true)),
};
