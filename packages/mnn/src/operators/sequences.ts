// Recurrent layers, and the short-time Fourier transform.
import type { Ref } from '@tensel/graph';
import { FAR, shortTimeFourier } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import type { Node, Translators } from '../node.ts';
import { Blob, Gru, Lstm, Stft, Tag } from '../slots.ts';

/** ONNX's layer, but for the two biases, which the converter has summed. */
function summedLayer(node: Node, name: 'lstm' | 'rnn', [x, weights, recurrent, bias, ...states]: Ref[]): Ref[] {
  const gates = node.parameters(Tag.Lstm).int(Lstm.outputCount) * (name === 'lstm' ? 4 : 1);
  const biases = node.pad(node.reshape(bias, [-1, gates]), [0, 0, 0, gates]);
  return node.applyAll(name, [x, weights, recurrent, biases, undefined, ...states], { direction: 'by-weights' });
}

/** Caffe's layer, on `[batch, steps, 1, features]`, with its weights among its parameters. */
function storedLstm(node: Node, x: Ref): Ref {
  const fields = node.parameters(Tag.Lstm);
  const size = fields.int(Lstm.outputCount);
  const [stored = invalidModel('its weights are missing'), recurrent, bias] = [
    Lstm.weightI,
    Lstm.weightH,
    Lstm.bias,
  ].map((slot) => fields.table(slot)?.floats(Blob.float32s));
  const rows = 4 * size;
  const square = rows * size;
  // Without `weightH`, one blob holds both matrices and two biases, and its last two gates are swapped.
  const inputEnd = recurrent ? stored.length : stored.length - square - 2 * rows;
  const order = recurrent ? [0, 2, 1, 3] : [0, 3, 1, 2];
  const gatesOf = (values: Float32Array, shape: number[], length = values.length): Ref =>
    node.reshape(node.apply('gather', [node.floats(values, [4, length / 4]), order], { axis: 0 }), shape);
  const operands = [
    node.apply('reshape', [x, [0, 0, -1]], { zeroKeeps: true }),
    gatesOf(stored.subarray(0, inputEnd), [1, rows, -1]),
    gatesOf(recurrent ?? stored.subarray(inputEnd, inputEnd + square), [1, rows, size], square),
  ];
  const biases = bias ?? stored.subarray(inputEnd + square, inputEnd + square + rows);
  const sums = new Float32Array(rows).map((_, row) => (biases[row] ?? 0) + (biases[rows + row] ?? 0));
  return node.apply('lstm', [...operands, node.pad(gatesOf(sums, [1, rows]), [0, 0, 0, rows])], { batchFirst: true });
}

export const sequenceTranslators: Translators = {
  LSTM: (node, ...inputs) => (inputs.length > 2 ? summedLayer(node, 'lstm', inputs) : storedLstm(node, inputs[0])),
  RNN: (node, ...inputs) => summedLayer(node, 'rnn', inputs),
  Stft: (node, signal, step, window) =>
    shortTimeFourier(node, [signal, step, window], node.parameters(Tag.Stft).flag(Stft.isOneSided, true)),

  /** After the sequence, each direction has five inputs, and a first state may follow. */
  RNNSequenceGRU(node, x, ...inputs) {
    const fields = node.parameters(Tag.Gru);
    const size = fields.int(Gru.numUnits);
    const isBidirectional = fields.flag(Gru.isBidirectional);
    const starts = isBidirectional ? [0, 5] : [0];
    const joined = (partsAt: (start: number) => Ref[]): Ref => {
      const directions = starts.map((start) => node.apply('concat', partsAt(start), { axis: -1 }));
      return node.apply('concat', directions, { axis: 0 });
    };
    // The rows of each matrix take the input, then the state.
    const matrices = joined((at) => [
      node.reshape(inputs[at], [1, -1, 2 * size]),
      node.reshape(inputs[at + 2], [1, -1, size]),
    ]);
    const transposed = node.transpose(matrices, [0, 2, 1]);
    const operands = [
      x,
      node.slice(transposed, [0], [-size], [2]),
      node.slice(transposed, [-size], [FAR], [2]),
      joined((at) => [1, 3, 4].map((index) => node.reshape(inputs[at + index], [1, -1]))),
      undefined,
      inputs.length > 5 * starts.length ? node.reshape(inputs.at(-1), [starts.length, -1, size]) : undefined,
    ];
    const results = node.applyAll('gru', operands, {
      direction: isBidirectional ? 'bidirectional' : 'forward',
      linearBeforeReset: fields.flag(Gru.linearBeforeReset),
    });
    return results.slice(fields.flag(Gru.keepAllOutputs) ? 0 : 1);
  },
};
