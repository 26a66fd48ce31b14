// Recurrent layers take their state in tensors that they also write.
import type { Ref } from '@tensel/graph';
import { FAR } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import type { Activation, Node, Translators } from '../node.ts';
import { quantize } from '../quantization.ts';
import { BidirectionalLstm, Lstm, Rnn, SequenceLstm, SequenceRnn, Svdf } from '../slots.ts';
import { isState, stateName } from '../variables.ts';

/** One pass over a sequence `[steps, batch, features]`. Its parameters and its state start at these inputs. */
interface Pass {
  readonly x: Ref;
  readonly parameters: number;
  readonly state: number;
  readonly direction: 'forward' | 'reverse';
}

/** Where an LSTM's parameters start among its own. Each but the projection has the gates input, forget, cell, output. */
// biome-ignore format: a line of numbers
enum LstmPart { inputWeights, recurrentWeights = 4, peepholes = 8, biases = 11, projection = 15, count = 17 }
const LAYER_NORM_INPUTS = [20, 21, 22, 23];

const has = (node: Node, input: number): boolean => node.values[input] !== undefined;
const stateAt = (node: Node, input: number): Ref => node.real(node.value(input));

function keep(node: Node, input: number, next: Ref): void {
  const { ref, grid } = node.value(input);
  if (!isState(node.inputTensor(input))) invalidModel(`input ${input} is no variable`);
  const stored = node.reshape(grid ? quantize(node, next, grid, ref.dtype) : next, node.shape(ref));
  node.context.variables.assign(stateName(node.op.inputs[input]), stored, node.builder);
}

/** As the graph's layers take it: `[1, batch, hidden]`. */
function firstState(node: Node, input: number, x: Ref): Ref {
  const batch = node.apply('shape', [x], { start: 1, end: 2 });
  return node.reshape(stateAt(node, input), node.apply('concat', [[1], batch, [-1]], { axis: 0 }));
}

const activationAt = (node: Node, slot: number): Activation | ['affine', number, number] =>
  node.activation(slot) ?? ['affine', 1, 0];

/** For one direction. The graph's layers add a second bias, which is 0 here. */
const forOne = (node: Node, parts: readonly Ref[]): Ref =>
  node.unsqueeze(node.apply('concat', parts, { axis: 0 }), [0]);
const biasesOf = (node: Node, parts: readonly Ref[]): Ref =>
  forOne(node, [...parts, ...parts.map((part) => node.filled(0, part.dtype, node.shape(part)))]);

function lstm(node: Node, { x, parameters, state, direction }: Pass): Ref {
  if (has(node, parameters + LstmPart.projection)) node.refuse('a projection');
  const at = (place: number): Ref => node.weights(parameters + place);
  // Without an input gate, that is 1 less the forget gate: the logistic function of its negated sum.
  const inputGate = (place: number): Ref =>
    has(node, parameters + LstmPart.inputWeights) ? at(place) : node.neg(at(place + 1));
  const gates = (first: number): Ref[] => [inputGate(first), at(first + 3), at(first + 1), at(first + 2)];
  const { peepholes } = LstmPart;
  const activation = activationAt(node, Lstm.activation);
  const cellClip = node.options.float(Lstm.cellClip);
  const [every, hidden, cell] = node.applyAll(
    'lstm',
    [
      x,
      forOne(node, gates(LstmPart.inputWeights)),
      forOne(node, gates(LstmPart.recurrentWeights)),
      biasesOf(node, gates(LstmPart.biases)),
      undefined,
      firstState(node, state, x),
      firstState(node, state + 1, x),
      has(node, parameters + peepholes + 1)
        ? forOne(node, [inputGate(peepholes), at(peepholes + 2), at(peepholes + 1)])
        : undefined,
    ],
    { direction, activations: [['sigmoid'], activation, activation], cellClip: cellClip > 0 ? cellClip : undefined },
  );
  keep(node, state, hidden);
  keep(node, state + 1, cell);
  return node.squeeze(every, [1]);
}

function oneWayLstm(node: Node, x: Ref): Ref {
  if (LAYER_NORM_INPUTS.some((input) => has(node, input))) node.refuse('layer normalisation');
  return lstm(node, { x, parameters: 1, state: 1 + LstmPart.count, direction: 'forward' });
}

function rnn(node: Node, { x, parameters, state, direction }: Pass, activation: number): Ref {
  const [weights, recurrent, bias] = [0, 1, 2].map((place) => [node.weights(parameters + place)]);
  const operands = [
    x,
    forOne(node, weights),
    forOne(node, recurrent),
    biasesOf(node, bias),
    undefined,
    firstState(node, state, x),
  ];
  const [every, last] = node.applyAll('rnn', operands, { direction, activations: [activationAt(node, activation)] });
  keep(node, state, last);
  return node.squeeze(every, [1]);
}

/** Between a layer's own order of axes and `[steps, batch, features]`, either way. */
const reordering =
  (node: Node, isTimeMajor: boolean) =>
  (x: Ref): Ref =>
    isTimeMajor ? x : node.moveAxis(x, 0, 1);

/** With a second input, as from the backward half of the layer before, the backward pass reads that. */
function bothWays(
  node: Node,
  second: number,
  isTimeMajor: boolean,
  merges: boolean,
  run: (x: Ref, isReverse: boolean) => Ref,
): Ref[] {
  if (node.values.slice(second + 1).some(Boolean)) node.refuse('auxiliary weights');
  const reorder = reordering(node, isTimeMajor);
  const results = [0, has(node, second) ? second : 0].map((input, pass) =>
    reorder(run(reorder(node.real(node.value(input))), pass === 1)),
  );
  return merges ? [node.apply('concat', results, { axis: -1 })] : results;
}

/** Each filter keeps its latest products with the input, and weighs them over time. `rank` filters make a unit. */
function svdf(node: Node, x: Ref): Ref {
  const [timeWeights, state] = [node.weights(2), 4];
  const latest = node.unsqueeze(node.apply('matmul', [x, node.weights(1)], { transposeB: true }), [-1]);
  const memory = node.reshape(
    stateAt(node, state),
    node.apply('concat', [[-1], node.shape(node.value(2).ref)], { axis: 0 }),
  );
  const next = node.apply('concat', [node.slice(memory, [1], [FAR], [2]), latest], { axis: 2 });
  keep(node, state, next);
  const filtered = node.reduce(node.mul(next, timeWeights), [2], 'sum');
  const units = node.reduce(
    node.apply('reshape', [filtered, [0, -1, node.options.int(Svdf.rank)]], { zeroKeeps: true }),
    [2],
    'sum',
  );
  const bias = node.bias(3, state, 2);
  return node.activate(bias ? node.add(units, bias) : units, Svdf.activation);
}

export const recurrentTranslators: Translators = {
  LSTM(node, x) {
    if (node.options.flag(Lstm.isBasic)) node.refuse('the basic kernel');
    return node.squeeze(oneWayLstm(node, node.unsqueeze(x, [0])), [0]);
  },
  UNIDIRECTIONAL_SEQUENCE_LSTM(node, x) {
    if (node.options.flag(SequenceLstm.isDiagonal)) node.refuse('diagonal recurrent weights');
    const reorder = reordering(node, node.options.flag(SequenceLstm.isTimeMajor));
    return reorder(oneWayLstm(node, reorder(x)));
  },
  BIDIRECTIONAL_SEQUENCE_LSTM(node) {
    const { options } = node;
    const states = 1 + 2 * LstmPart.count;
    const isTimeMajor = options.flag(BidirectionalLstm.isTimeMajor, true);
    return bothWays(node, states + 4, isTimeMajor, options.flag(BidirectionalLstm.mergesOutputs), (x, isReverse) =>
      lstm(
        node,
        isReverse
          ? { x, parameters: 1 + LstmPart.count, state: states + 2, direction: 'reverse' }
          : { x, parameters: 1, state: states, direction: 'forward' },
      ),
    );
  },
  RNN(node, x) {
    return node.squeeze(
      rnn(node, { x: node.unsqueeze(x, [0]), parameters: 1, state: 4, direction: 'forward' }, Rnn.activation),
      [0],
    );
  },
  UNIDIRECTIONAL_SEQUENCE_RNN(node, x) {
    const reorder = reordering(node, node.options.flag(SequenceRnn.isTimeMajor));
    return reorder(rnn(node, { x: reorder(x), parameters: 1, state: 4, direction: 'forward' }, SequenceRnn.activation));
  },
  BIDIRECTIONAL_SEQUENCE_RNN(node) {
    const [isTimeMajor, merges] = [SequenceRnn.isTimeMajor, SequenceRnn.mergesOutputs].map((slot) =>
      node.options.flag(slot),
    );
    return bothWays(node, 9, isTimeMajor, merges, (x, isReverse) =>
      rnn(
        node,
        isReverse
          ? { x, parameters: 5, state: 8, direction: 'reverse' }
          : { x, parameters: 1, state: 4, direction: 'forward' },
        SequenceRnn.activation,
      ),
    );
  },
  SVDF: svdf,
};
