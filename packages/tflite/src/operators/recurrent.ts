// Recurrent layers take their state in tensors that they also write.
import type { Operand, Ref } from '@tensel/graph';
import { FAR } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import type { Activation, Node, Translators } from '../node.ts';
import { quantize, scaleAndZeroPointOf } from '../quantization.ts';
import { BidirectionalLstm, Lstm, Rnn, SequenceLstm, SequenceRnn, Svdf } from '../slots.ts';
import { isState, stateName } from '../variables.ts';

/** One direction of a layer, and the inputs at which its parameters and its state start. */
interface Pass {
  readonly parameters: number;
  readonly state: number;
  readonly direction: 'forward' | 'reverse';
}

/** From `[steps, batch, features]` to `[steps, batch, hidden]`. */
type Layer = (x: Ref) => Ref;

const forward = (parameters: number, state: number): Pass => ({ parameters, state, direction: 'forward' });
const reverse = (parameters: number, state: number): Pass => ({ parameters, state, direction: 'reverse' });

/** Where an LSTM's parameters start among its own. The gates come as input, forget, cell, output. */
// biome-ignore format: a line of numbers
enum LstmPart { inputWeights, recurrentWeights = 4, peepholes = 8, biases = 11, projection = 15 }

const has = (node: Node, input: number): boolean => node.values[input] !== undefined;
const hasAnyFrom = (node: Node, input: number): boolean => node.values.slice(input).some(Boolean);

/** Gives the values as the state holds them. */
function keep(node: Node, input: number, next: Ref): Ref {
  const { ref, grid } = node.value(input);
  if (!isState(node.inputTensor(input))) invalidModel(`input ${input} is no variable`);
  const stored = grid ? quantize(node, next, grid, ref.dtype) : next;
  node.context.variables.assign(stateName(node.op.inputs[input]), node.reshape(stored, node.shape(ref)), node.builder);
  return node.real({ ref: stored, grid });
}

function stateAs(node: Node, input: number, ...sizes: Operand[]): Ref {
  return node.reshape(node.real(node.value(input)), node.join(...sizes));
}

/** As the graph's layers take it: `[1, batch, hidden]`. */
function firstState(node: Node, input: number, x: Ref): Ref {
  return stateAs(node, input, [1], node.apply('shape', [x], { start: 1, end: 2 }), [-1]);
}

function activationAt(node: Node, slot: number): Activation | ['affine', number, number] {
  return node.activation(slot) ?? ['affine', 1, 0];
}

/** The gates' parts, for one direction. */
const stacked = (node: Node, parts: readonly Ref[]): Ref => node.unsqueeze(node.join(...parts), [0]);

/** The graph's layers add a second bias, which is 0 here. */
function biasesOf(node: Node, parts: readonly Ref[]): Ref {
  return stacked(node, [...parts, ...parts.map((part) => node.filled(0, part.dtype, node.shape(part)))]);
}

/** A cell of 16 bits also ends where its levels do. */
function cellClipOf(node: Node, input: number): number | undefined {
  const given = node.options.float(Lstm.cellClip);
  const { scale = Infinity } = scaleAndZeroPointOf(node.inputTensor(input)) ?? {};
  const bound = Math.min(given > 0 ? given : Infinity, scale * 2 ** 15);
  return bound < Infinity ? bound : undefined;
}

function lstm(node: Node, { parameters, state, direction }: Pass): Layer {
  if (has(node, parameters + LstmPart.projection)) node.refuse('a projection');
  const at = (place: number): Ref => node.weights(parameters + place);
  // Without an input gate, that is 1 less the forget gate: the logistic function of its negated sum.
  const inputGate = (first: number): Ref => (has(node, parameters) ? at(first) : node.neg(at(first + 1)));
  const gates = (first: number): Ref[] => [inputGate(first), at(first + 3), at(first + 1), at(first + 2)];
  const weights = [LstmPart.inputWeights, LstmPart.recurrentWeights].map((first) => stacked(node, gates(first)));
  const peepholes = has(node, parameters + LstmPart.peepholes + 1)
    ? stacked(node, [inputGate(LstmPart.peepholes), at(LstmPart.peepholes + 2), at(LstmPart.peepholes + 1)])
    : undefined;
  const biases = biasesOf(node, gates(LstmPart.biases));
  const activation = activationAt(node, Lstm.activation);
  return (x) => {
    const states = [state, state + 1].map((input) => firstState(node, input, x));
    const [every, ...last] = node.applyAll('lstm', [x, ...weights, biases, undefined, ...states, peepholes], {
      direction,
      activations: [['sigmoid'], activation, activation],
      cellClip: cellClipOf(node, state + 1),
    });
    for (const [place, next] of last.entries()) keep(node, state + place, next);
    return node.squeeze(every, [1]);
  };
}

function oneWayLstm(node: Node): Layer {
  if (hasAnyFrom(node, 20)) node.refuse('layer normalisation');
  return lstm(node, forward(1, 18));
}

function rnn(node: Node, { parameters, state, direction }: Pass, activation: number): Layer {
  const [weights, recurrent, bias] = [0, 1, 2].map((place) => [node.weights(parameters + place)]);
  const given = [stacked(node, weights), stacked(node, recurrent), biasesOf(node, bias)];
  return (x) => {
    const [every, last] = node.applyAll('rnn', [x, ...given, undefined, firstState(node, state, x)], {
      direction,
      activations: [activationAt(node, activation)],
    });
    keep(node, state, last);
    return node.squeeze(every, [1]);
  };
}

const oneStep = (node: Node, layer: Layer, x: Ref): Ref => node.squeeze(layer(node.unsqueeze(x, [0])), [0]);

function allSteps(node: Node, layer: Layer, x: Ref, isTimeMajor: boolean): Ref {
  return isTimeMajor ? layer(x) : node.moveAxis(layer(node.moveAxis(x, 0, 1)), 0, 1);
}

function bothWays(node: Node, layers: readonly Layer[], x: Ref, isTimeMajor: boolean, merges: boolean): Ref[] {
  const results = layers.map((layer) => allSteps(node, layer, x, isTimeMajor));
  return merges ? [node.apply('concat', results, { axis: -1 })] : results;
}

/** Each filter keeps its latest products with the input, and weighs them over time. `rank` filters make a unit. */
function svdf(node: Node, x: Ref): Ref {
  const [featureWeights, timeWeights, bias, state] = [1, 2, 3, 4];
  const latest = node.unsqueeze(node.apply('matmul', [x, node.weights(featureWeights)], { transposeB: true }), [-1]);
  const earlier = node.slice(stateAs(node, state, [-1], node.shape(node.value(timeWeights).ref)), [1], [FAR], [2]);
  const memory = keep(node, state, node.apply('concat', [earlier, latest], { axis: 2 }));
  const filtered = node.reduce(node.mul(memory, node.weights(timeWeights)), [2], 'sum');
  const byUnit = node.apply('reshape', [filtered, [0, -1, node.options.int(Svdf.rank)]], { zeroKeeps: true });
  return node.activate(
    node.add(node.reduce(byUnit, [2], 'sum'), node.bias(bias, state, timeWeights) ?? 0),
    Svdf.activation,
  );
}

export const recurrentTranslators: Translators = {
  LSTM(node, x) {
    if (node.options.flag(Lstm.isBasic)) node.refuse('the basic kernel');
    return oneStep(node, oneWayLstm(node), x);
  },
  UNIDIRECTIONAL_SEQUENCE_LSTM(node, x) {
    if (node.options.flag(SequenceLstm.isDiagonal)) node.refuse('diagonal recurrent weights');
    return allSteps(node, oneWayLstm(node), x, node.options.flag(SequenceLstm.isTimeMajor));
  },
  BIDIRECTIONAL_SEQUENCE_LSTM(node, x) {
    if (hasAnyFrom(node, 39)) node.refuse('an auxiliary input');
    const { options } = node;
    const layers = [forward(1, 35), reverse(18, 37)].map((pass) => lstm(node, pass));
    const isTimeMajor = options.flag(BidirectionalLstm.isTimeMajor, true);
    return bothWays(node, layers, x, isTimeMajor, options.flag(BidirectionalLstm.mergesOutputs));
  },
  RNN: (node, x) => oneStep(node, rnn(node, forward(1, 4), Rnn.activation), x),
  UNIDIRECTIONAL_SEQUENCE_RNN: (node, x) =>
    allSteps(node, rnn(node, forward(1, 4), SequenceRnn.activation), x, node.options.flag(SequenceRnn.isTimeMajor)),
  BIDIRECTIONAL_SEQUENCE_RNN(node, x) {
    if (hasAnyFrom(node, 9)) node.refuse('an auxiliary input');
    const { options } = node;
    const layers = [forward(1, 4), reverse(5, 8)].map((pass) => rnn(node, pass, SequenceRnn.activation));
    return bothWays(node, layers, x, options.flag(SequenceRnn.isTimeMajor), options.flag(SequenceRnn.mergesOutputs));
  },
  SVDF: svdf,
};
