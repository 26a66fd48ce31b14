import type { Ref } from '@tensel/graph';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';

/** A window that is a sum of cosines, with these weights. */
const cosineWindow =
  (...weights: number[]): Conversion =>
  (node, [given]) => {
    const size = node.cast(given, 'float64');
    const period = node.apply('sub', [size, node.flag('periodic', true) ? 0 : 1]);
    const phase = node.apply('div', [node.apply('range', [0, size, 1]), period]);
    const waves = weights.map((weight, order) =>
      node.apply('mul', [node.apply('cos', [node.apply('mul', [phase, 2 * Math.PI * order])]), weight]),
    );
    const sum = waves.reduce((a, b) => node.apply('add', [a, b]));
    return node.cast(sum, node.dtype('output_datatype', 'float32'));
  };

function shortTimeFourier(node: OnnxNode, [signal, step, window, frameLength]: Ref[]): Ref {
  const size = frameLength ?? node.apply('shape', [window]);
  // PyTorch leaves out the last axis of a real signal.
  const parts = node.apply('transpose', [node.apply('reshape', [signal, [0, 0, -1]], { zeroKeeps: true }), [0, 2, 1]]);
  const frames = node.apply('transpose', [node.apply('unfold', [parts, size, step]), [0, 3, 2, 1]]);
  const weighted = window ? node.apply('mul', [frames, node.apply('unsqueeze', [window, [1]])]) : frames;
  return node.apply('fourier', [weighted, [2]], { oneSided: node.flag('onesided', true) });
}

export const signalConversions: Conversions = {
  BlackmanWindow: cosineWindow(0.42, -0.5, 0.08),
  DFT(node, [x, length, axis]) {
    const attributes = { inverse: node.flag('inverse'), oneSided: node.flag('onesided') };
    return node.apply('fourier', [x, axis ?? [node.opset < 20 ? node.number('axis', 1) : -2], length], attributes);
  },
  HammingWindow: cosineWindow(25 / 46, -21 / 46),
  HannWindow: cosineWindow(0.5, -0.5),
  STFT: shortTimeFourier,
};
