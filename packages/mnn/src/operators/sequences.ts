// Recurrent layers, and the short-time Fourier transform.
import type { Ref } from '@tensel/graph';
import { invalidModel } from '@tensel/ops/internal';
import type { Node, Translator } from '../node.ts';

const FAR = 2 ** 31;

/** ONNX's layer, but for the two biases, which the converter has summed. */
function summedLayer(node: Node, name: 'lstm' | 'rnn', [x, weights, recurrent, bias, ...states]: Ref[]): Ref[] {
  const gates = node.parameters('LSTM').outputCount * (name === 'lstm' ? 4 : 1);
  const biases = node.apply('pad', [node.apply('reshape', [bias, [-1, gates]]), [0, 0, 0, gates]]);
  return node.applyAll(name, [x, weights, recurrent, biases, undefined, ...states], { direction: 'by-weights' });
}

/** Caffe's layer, on `[batch, steps, 1, features]`, with its weights among its parameters. */
function storedLstm(node: Node, x: Ref): Ref {
  const { outputCount: size, weightI, weightH, bias } = node.parameters('LSTM');
  const stored = weightI?.float32s ?? invalidModel('its weights are missing');
  const [rows, square] = [4 * size, 4 * size * size];
  // Without `weightH`, one blob holds both matrices and two biases, and its last two gates are swapped.
  const inputEnd = weightH ? stored.length : stored.length - square - 2 * rows;
  const order = weightH ? [0, 2, 1, 3] : [0, 3, 1, 2];
  const gatesOf = (values: Float32Array | undefined, shape: number[]): Ref => {
    const gates = node.floats(values, [4, (values?.length ?? 0) / 4]);
    return node.apply('reshape', [node.apply('gather', [gates, order], { axis: 0 }), shape]);
  };
  const biases = bias?.float32s ?? stored.subarray(inputEnd + square, inputEnd + square + rows);
  const sums = new Float32Array(rows).map((_, row) => (biases[row] ?? 0) + (biases[rows + row] ?? 0));
  const operands = [
    node.apply('reshape', [x, [0, 0, -1]], { zeroKeeps: true }),
    gatesOf(stored.subarray(0, inputEnd), [1, rows, -1]),
    gatesOf(weightH?.float32s ?? stored.subarray(inputEnd, inputEnd + square), [1, rows, size]),
    node.apply('pad', [gatesOf(sums, [1, rows]), [0, 0, 0, rows]]),
  ];
  return node.apply('lstm', operands, { batchFirst: true });
}

/** After the sequence, each direction has five inputs, and a first state may follow. */
function gru(node: Node, x: Ref, ...inputs: Ref[]): Ref[] {
  const { numUnits: size, isBidirectional, linearBeforeReset, keepAllOutputs } = node.parameters('RNNParam');
  const starts = isBidirectional ? [0, 5] : [0];
  const shaped = (value: Ref, shape: number[]): Ref => node.apply('reshape', [value, shape]);
  const joined = (partsAt: (start: number) => Ref[]): Ref =>
    node.apply(
      'concat',
      starts.map((start) => node.apply('concat', partsAt(start), { axis: -1 })),
      { axis: 0 },
    );
  // The rows of each matrix take the input, then the state.
  const matrices = joined((at) => [shaped(inputs[at], [1, -1, 2 * size]), shaped(inputs[at + 2], [1, -1, size])]);
  const transposed = node.apply('transpose', [matrices, [0, 2, 1]]);
  const operands = [
    x,
    node.apply('slice', [transposed, [0], [-size], [2]]),
    node.apply('slice', [transposed, [-size], [FAR], [2]]),
    joined((at) => [1, 3, 4].map((index) => shaped(inputs[at + index], [1, -1]))),
    undefined,
    inputs.length > 5 * starts.length ? shaped(inputs[inputs.length - 1], [starts.length, -1, size]) : undefined,
  ];
  const direction = isBidirectional ? 'bidirectional' : 'forward';
  return node.applyAll('gru', operands, { direction, linearBeforeReset }).slice(keepAllOutputs ? 0 : 1);
}

/** Signals `[batch, samples]`, with or without a last axis of parts, to `[batch, frames, bins, 2]`. */
function stft(node: Node, signal: Ref, step: Ref, window: Ref): Ref {
  const parts = node.apply('moveChannels', [node.apply('fitRank', [signal, [3]])], { to: 'first' });
  const frames = node.apply('unfold', [parts, node.apply('size', [window]), step]);
  const weighted = node.apply('mul', [frames, node.apply('reshape', [window, [-1, 1]])]);
  const { isOneSided } = node.parameters('StftParam');
  return node.apply('fourier', [node.apply('transpose', [weighted, [0, 3, 2, 1]]), [2]], { oneSided: isOneSided });
}

export const sequenceTranslators = {
  LSTM: (node, ...inputs) => (inputs.length > 2 ? summedLayer(node, 'lstm', inputs) : storedLstm(node, inputs[0])),
  RNN: (node, ...inputs) => summedLayer(node, 'rnn', inputs),
  RNNSequenceGRU: gru,
  Stft: stft,
} satisfies Record<string, Translator>;
