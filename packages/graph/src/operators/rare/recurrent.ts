// Recurrent layers. All inputs are multiplied at once; then each step takes one small product and its gates.

import { moveAxis, sliceAxis } from '@tensel/ir/internal';
import {
  call,
  type Expression,
  formatShape,
  indicesTo,
  invalidInput,
  literal,
  rowExpression,
  sameShape,
} from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { split } from '../joining.ts';
import { expectRank, sliceAt } from '../layout.ts';
import { matmul, transposed } from '../matmul.ts';
import { checkUnrolling, type Implementation, type Implementations } from '../operator.ts';
import { positionsAlong } from '../positions.ts';
import { roundToBytes } from '../quantized.ts';
import { expectFloat } from '../reduction.ts';
import { iterate, stack } from './iteration.ts';
import type { Activation, Recurring, recurrentSignatures } from './signatures/recurrent.ts';

/** What one direction's steps share. */
interface Direction extends Recurring {
  plan: Lowering;
  /** `[hidden, gates * hidden]` */
  weights: TensorView;
  recurrentBias?: TensorView;
  peepholes?: TensorView[];
  activate(index: number, x: Expression, clipped?: boolean): Expression;
}

interface Kind {
  gates: number;
  states: number;
  activations: readonly Activation[];
  /** From a step's input product `[batch, gates * hidden]` and the states to the next states. */
  step(direction: Direction, input: TensorView, states: TensorView[]): TensorView[];
}

const add = (a: Expression, b: Expression): Expression => call('add', a, b);
const mul = (a: Expression, b: Expression): Expression => call('mul', a, b);

function gatesOf(value: TensorView, count: number): TensorView[] {
  return split(value, value.shape.length - 1, new Array(count).fill((value.shape.at(-1) as number) / count));
}

function rnnStep({ plan, weights, activate }: Direction, input: TensorView, [hidden]: TensorView[]): TensorView[] {
  return [plan.compute(input.dtype, [matmul(plan, hidden, weights), input], (a, b) => activate(0, add(a, b)))];
}

function lstmStep(direction: Direction, input: TensorView, [hidden, memory]: TensorView[]): TensorView[] {
  const { plan, activate, coupled, cellClip, peepholes } = direction;
  const product = matmul(plan, direction.quantized ? roundToBytes(plan, hidden) : hidden, direction.weights);
  const gates = gatesOf(plan.map('add', product, input), 4);
  const peeping = (gate: number, state: TensorView): TensorView =>
    peepholes ? plan.map('add', gates[gate], plan.map('mul', peepholes[gate], state)) : gates[gate];
  const next = plan.compute(input.dtype, [peeping(0, memory), peeping(2, memory), gates[3], memory], (i, f, g, c) => {
    const inputGate = activate(0, i);
    const cell = add(mul(coupled ? call('sub', 1, inputGate) : activate(0, f), c), mul(inputGate, activate(1, g)));
    return cellClip ? call('min', call('max', cell, -cellClip), cellClip) : cell;
  });
  return [
    plan.compute(input.dtype, [peeping(1, next), next], (o, c) => mul(activate(0, o), activate(2, c, false))),
    next,
  ];
}

function gruStep(direction: Direction, input: TensorView, [hidden]: TensorView[]): TensorView[] {
  const { plan, weights, activate, recurrentBias, linearBeforeReset } = direction;
  const size = hidden.shape[1];
  const [update, reset, candidate] = gatesOf(input, 3);
  const gateCount = linearBeforeReset ? 3 : 2;
  const product = matmul(plan, hidden, sliceAxis(weights, 1, 0, gateCount * size));
  const recurrent = gatesOf(recurrentBias ? plan.map('add', product, recurrentBias) : product, gateCount);
  const passed = plan.compute(input.dtype, [reset, recurrent[1], recurrent[2] ?? hidden], (a, b, state) =>
    mul(activate(0, add(a, b)), state),
  );
  const carried = linearBeforeReset ? passed : matmul(plan, passed, sliceAxis(weights, 1, 2 * size, size));
  const next = plan.compute(input.dtype, [update, recurrent[0], candidate, carried, hidden], (a, b, c, d, state) => {
    const kept = activate(0, add(a, b));
    return add(mul(call('sub', 1, kept), activate(1, add(c, d))), mul(kept, state));
  });
  return [next];
}

function expectShape(value: TensorView | undefined, shape: number[], label: string): void {
  if (value && !sameShape(value.shape, shape)) {
    invalidInput(`the ${label} have shape ${formatShape(value.shape)}, not ${formatShape(shape)}`);
  }
}

function recur(kind: Kind, plan: Lowering, inputs: TensorView[], attributes: Recurring): TensorView[] {
  const { direction = 'forward', activations = [], clip, batchFirst, linearBeforeReset } = attributes;
  const [given, inputWeights, weights, biases, lengths, , , peepholes] = inputs;
  const timeFirst = (value: TensorView): TensorView => (batchFirst ? moveAxis(value, 1, 0) : value);
  expectFloat(given);
  for (const value of [given, weights]) expectRank(value, 3, 3, 'an operand');
  const x = timeFirst(attributes.quantized ? roundToBytes(plan, given) : given);
  const [steps, batch, features] = x.shape;
  const isTwoWay = direction === 'bidirectional' || (direction === 'by-weights' && weights.shape[0] === 2);
  checkUnrolling(steps, 'steps of a sequence');
  const [directions, size] = [isTwoWay ? 2 : 1, weights.shape[2]];
  const stateShape = [directions, batch, size];
  const initial = indicesTo(kind.states).map((index) =>
    inputs[5 + index] ? timeFirst(plan.cast(inputs[5 + index], x.dtype)) : plan.filled(x.dtype, stateShape, 0),
  );
  expectShape(inputWeights, [directions, kind.gates * size, features], 'input weights');
  expectShape(weights, [directions, kind.gates * size, size], 'recurrent weights');
  expectShape(biases, [directions, 2 * kind.gates * size], 'biases');
  for (const state of initial) expectShape(state, stateShape, 'initial states');
  const limits = lengths && plan.reshape(plan.cast(lengths, 'int32'), [batch, 1]);
  const isRagged =
    limits && !(limits.storage.constant && (plan.read(limits).data as Int32Array).every((limit) => limit >= steps));
  const isRunning = isRagged && plan.map('less', positionsAlong(plan, x.shape, 0), limits);

  const runs = indicesTo(directions).map((run) => {
    const at = (value: TensorView): TensorView => sliceAt(plan, value, run);
    const [inputBias, recurrentBias] = biases ? gatesOf(at(biases), 2) : [];
    const shared: Direction = {
      ...attributes,
      plan,
      weights: transposed(at(weights)),
      recurrentBias: linearBeforeReset ? recurrentBias : undefined,
      peepholes: peepholes && gatesOf(at(peepholes), 3),
      activate(index, value, clipped = clip !== undefined) {
        const [name, ...parameters] = activations[run * kind.activations.length + index] ?? kind.activations[index];
        const bounded = clipped && clip ? call('min', call('max', value, -clip), clip) : value;
        return rowExpression(name, x.dtype, [bounded, ...parameters.map((each) => literal(each, value.type))]);
      },
    };
    let products = matmul(plan, x, transposed(at(inputWeights)));
    // One after the other: their sum would be worked out anew for every length.
    if (biases) products = plan.map('add', products, inputBias);
    if (biases && !linearBeforeReset) products = plan.map('add', products, recurrentBias);
    const { every, last } = iterate(
      plan,
      isRunning ? [products, isRunning] : [products],
      initial.map(at),
      direction === 'reverse' || run === 1,
      ([product, goesOn], states) =>
        kind
          .step(shared, product, states)
          .map((next, index) => (goesOn ? plan.map('where', goesOn, next, states[index]) : next)),
    );
    if (!isRunning) return [every, ...last];
    // A row without a step ends in zeros, whatever it started from.
    const hasStep = plan.map('less', 0, limits);
    return [plan.map('where', isRunning, every, 0), ...last.map((state) => plan.map('where', hasStep, state, 0))];
  });

  const [all, ...last] = runs[0].map((_, index) => {
    const parts = runs.map((results) => results[index]);
    return stack(plan, parts, index === 0 ? 1 : 0);
  });
  return [batchFirst ? moveAxis(all, 2, 0) : all, ...last.map(timeFirst)];
}

function recurrent(kind: Kind): Implementation<Recurring> {
  return { lower: (plan, inputs, attributes) => recur(kind, plan, inputs, attributes) };
}

export const recurrentOperators: Implementations<typeof recurrentSignatures> = {
  rnn: recurrent({ gates: 1, states: 1, activations: [['tanh']], step: rnnStep }),
  gru: recurrent({ gates: 3, states: 1, activations: [['sigmoid'], ['tanh']], step: gruStep }),
  lstm: recurrent({ gates: 4, states: 2, activations: [['sigmoid'], ['tanh'], ['tanh']], step: lstmStep }),
};
