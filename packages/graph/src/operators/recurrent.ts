// Recurrent layers. All inputs are multiplied at once; then the plan holds one small product and its gates per step.
import {
  call,
  type ElementwiseName,
  type Expression,
  formatShape,
  indicesTo,
  invalidInput,
  literal,
  moveAxis,
  rowExpression,
  sameShape,
  sliceAxis,
} from '@tensel/ops/internal';
import type { Lowering, Value } from '../plan/lowering.ts';
import { concat, split } from './joining.ts';
import { expectRank } from './layout.ts';
import { matmul, transposed } from './matmul.ts';
import { checkUnrolling, type Operator, operator } from './operator.ts';
import { roundToBytes } from './quantized.ts';
import { expectFloat } from './reduction.ts';

/** An element-wise operator, and the operands that follow its first. */
export type Activation = readonly [name: ElementwiseName, ...parameters: number[]];

export interface Recurring {
  /** `by-weights` goes forward, or both ways if there are weights for two directions. */
  direction?: 'forward' | 'reverse' | 'bidirectional' | 'by-weights';
  /** Those of the first direction, then those of the second. */
  activations?: readonly Activation[];
  /** Bounds what goes into the gates' activations. */
  clip?: number;
  /** The batch is then the first axis of the input, the states and the results. */
  batchFirst?: boolean;
  /** LSTM: the forget gate is 1 less the input gate. */
  coupled?: boolean;
  /** LSTM: the input and each state are quantised to bytes before they are multiplied. */
  quantized?: boolean;
  /** GRU: the reset gate scales the recurrent product and its bias, not the state that goes into it. */
  linearBeforeReset?: boolean;
}

/** What one direction's steps share. */
interface Cell extends Recurring {
  plan: Lowering;
  /** `[hidden, gates * hidden]` */
  weights: Value;
  recurrentBias?: Value;
  peepholes?: Value[];
  activate(index: number, x: Expression, clipped?: boolean): Expression;
}

interface Kind {
  gates: number;
  states: number;
  activations: readonly Activation[];
  /** From a step's input product `[batch, gates * hidden]` and the states to the next states. */
  step(cell: Cell, input: Value, states: Value[]): Value[];
}

const add = (a: Expression, b: Expression): Expression => call('add', a, b);
const mul = (a: Expression, b: Expression): Expression => call('mul', a, b);

function gatesOf(value: Value, count: number): Value[] {
  return split(value, value.shape.length - 1, new Array(count).fill((value.shape.at(-1) as number) / count));
}

function rnnStep({ plan, weights, activate }: Cell, input: Value, [hidden]: Value[]): Value[] {
  return [plan.compute(input.dtype, [matmul(plan, hidden, weights), input], (a, b) => activate(0, add(a, b)))];
}

function lstmStep(cell: Cell, input: Value, [hidden, memory]: Value[]): Value[] {
  const { plan, activate, coupled, peepholes } = cell;
  const product = matmul(plan, cell.quantized ? roundToBytes(plan, hidden) : hidden, cell.weights);
  const gates = gatesOf(plan.map('add', product, input), 4);
  const peeping = (gate: number, state: Value): Value =>
    peepholes ? plan.map('add', gates[gate], plan.map('mul', peepholes[gate], state)) : gates[gate];
  const next = plan.compute(input.dtype, [peeping(0, memory), peeping(2, memory), gates[3], memory], (i, f, g, c) => {
    const inputGate = activate(0, i);
    return add(mul(coupled ? call('sub', 1, inputGate) : activate(0, f), c), mul(inputGate, activate(1, g)));
  });
  return [
    plan.compute(input.dtype, [peeping(1, next), next], (o, c) => mul(activate(0, o), activate(2, c, false))),
    next,
  ];
}

function gruStep(cell: Cell, input: Value, [hidden]: Value[]): Value[] {
  const { plan, weights, activate, recurrentBias, linearBeforeReset } = cell;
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

function expectShape(value: Value | undefined, shape: number[], label: string): void {
  if (value && !sameShape(value.shape, shape)) {
    invalidInput(`the ${label} have shape ${formatShape(value.shape)}, not ${formatShape(shape)}`);
  }
}

function recur(kind: Kind, plan: Lowering, inputs: Value[], attributes: Recurring): Value[] {
  const { direction = 'forward', activations = [], clip, batchFirst, linearBeforeReset } = attributes;
  const [given, inputWeights, weights, biases, lengths, , , peepholes] = inputs;
  const timeFirst = (value: Value): Value => (batchFirst ? moveAxis(value, 1, 0) : value);
  expectFloat(given);
  for (const value of [given, weights]) expectRank(value, 3, 3, 'an operand');
  const x = timeFirst(attributes.quantized ? roundToBytes(plan, given) : given);
  const [steps, batch, features] = x.shape;
  const isTwoWay = direction === 'bidirectional' || (direction === 'by-weights' && weights.shape[0] === 2);
  checkUnrolling(steps, 'steps of a sequence');
  const [directions, size] = [isTwoWay ? 2 : 1, weights.shape[2]];
  const stateShape = [directions, batch, size];
  const initial = indicesTo(kind.states).map((index) =>
    inputs[5 + index] ? timeFirst(inputs[5 + index]) : plan.filled(x.dtype, stateShape, 0),
  );
  expectShape(inputWeights, [directions, kind.gates * size, features], 'input weights');
  expectShape(weights, [directions, kind.gates * size, size], 'recurrent weights');
  expectShape(biases, [directions, 2 * kind.gates * size], 'biases');
  for (const state of initial) expectShape(state, stateShape, 'initial states');
  const limits = lengths && plan.reshape(plan.cast(lengths, 'int32'), [batch, 1]);
  const isRagged = limits && !(limits.storage.data && plan.numbers(limits).every((limit) => limit >= steps));
  const at = (value: Value, index: number): Value => plan.reshape(sliceAxis(value, 0, index, 1), value.shape.slice(1));
  const stack = (parts: Value[]): Value =>
    concat(
      plan,
      parts.map((part) => plan.reshape(part, [1, ...part.shape])),
      0,
    );

  const runs = indicesTo(directions).map((run) => {
    const [inputBias, recurrentBias] = biases ? gatesOf(at(biases, run), 2) : [];
    const cell: Cell = {
      ...attributes,
      plan,
      weights: transposed(at(weights, run)),
      recurrentBias: linearBeforeReset ? recurrentBias : undefined,
      peepholes: peepholes && gatesOf(at(peepholes, run), 3),
      activate(index, value, clipped = clip !== undefined) {
        const [name, ...parameters] = activations[run * kind.activations.length + index] ?? kind.activations[index];
        const bounded = clipped && clip ? call('min', call('max', value, -clip), clip) : value;
        return rowExpression(name, x.dtype, [bounded, ...parameters.map((each) => literal(each, value.type))]);
      },
    };
    let products = matmul(plan, x, transposed(at(inputWeights, run)));
    if (biases) {
      products = plan.map('add', products, linearBeforeReset ? inputBias : plan.map('add', inputBias, recurrentBias));
    }
    let states = initial.map((state) => at(state, run));
    const outputs: Value[] = [];
    for (const step of direction === 'reverse' || run === 1 ? indicesTo(steps).reverse() : indicesTo(steps)) {
      const next = kind.step(cell, at(products, step), states);
      const isRunning = isRagged && plan.map('less', plan.filled('int32', [], step), limits);
      outputs[step] = isRunning ? plan.map('where', isRunning, next[0], 0) : next[0];
      states = isRunning ? next.map((state, index) => plan.map('where', isRunning, state, states[index])) : next;
    }
    return { outputs, states };
  });

  const shape = [steps, ...stateShape];
  const everyStep = indicesTo(steps).flatMap((step) => runs.map(({ outputs }) => outputs[step]));
  const all = steps > 0 ? plan.reshape(concat(plan, everyStep, 0), shape) : plan.filled(x.dtype, shape, 0);
  const last = initial.map((_, index) => timeFirst(stack(runs.map(({ states }) => states[index]))));
  return [batchFirst ? moveAxis(all, 2, 0) : all, ...last];
}

function recurrent(kind: Kind): Operator<Recurring> {
  return operator<Recurring>({
    required: 3,
    dtypes: ([dtype]) => new Array(1 + kind.states).fill(dtype),
    lower: (plan, inputs, attributes) => recur(kind, plan, inputs, attributes),
  });
}

/**
 * Inputs: the sequence `[steps, batch, features]`, weights `[directions, gates * hidden, features]` and
 * `[directions, gates * hidden, hidden]`; then, optionally, the biases of both `[directions, 2 * gates * hidden]`, each
 * sequence's length, and the first state `[directions, batch, hidden]`.
 * Results: every step's state `[steps, directions, batch, hidden]`, and the last state.
 */
export const recurrentOperators = {
  rnn: recurrent({ gates: 1, states: 1, activations: [['tanh']], step: rnnStep }),
  /** Gates: update, reset, candidate. */
  gru: recurrent({ gates: 3, states: 1, activations: [['sigmoid'], ['tanh']], step: gruStep }),
  /** Gates: input, output, forget, cell. It also takes the first cell state and peepholes, and gives the last one. */
  lstm: recurrent({ gates: 4, states: 2, activations: [['sigmoid'], ['tanh'], ['tanh']], step: lstmStep }),
};
