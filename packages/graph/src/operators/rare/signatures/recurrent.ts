import {
  choice,
  elementwiseName,
  type Fields,
  flag,
  headedList,
  list,
  number,
  optional,
  type ValueOf,
} from '../../attributes.ts';
import type { Signature } from '../../operator.ts';

/** An element-wise operator, and the operands that follow its first. */
const activation = headedList(elementwiseName, number);
export type Activation = ValueOf<typeof activation>;

const recurringRules = {
  /** `by-weights` goes forward, or both ways if there are weights for two directions. */
  direction: optional(choice('forward', 'reverse', 'bidirectional', 'by-weights')),
  /** Those of the first direction, then those of the second. */
  activations: optional(list(activation)),
  /** Bounds what goes into the gates' activations. */
  clip: optional(number),
  /** The batch is then the first axis of the input, the states and the results. */
  batchFirst: flag,
  /** LSTM: bounds the cell state. */
  cellClip: optional(number),
  /** LSTM: the forget gate is 1 less the input gate. */
  coupled: flag,
  /** LSTM: the input and each state are quantised to bytes before they are multiplied. */
  quantized: flag,
  /** GRU: the reset gate scales the recurrent product and its bias, not the state that goes into it. */
  linearBeforeReset: flag,
};
export type Recurring = Fields<typeof recurringRules>;

function recurrent(states: number): Signature<Recurring> {
  return { required: 3, attributes: recurringRules, dtypes: ([dtype]) => new Array(1 + states).fill(dtype) };
}

/**
 * Inputs: the sequence `[steps, batch, features]`, weights `[directions, gates * hidden, features]` and
 * `[directions, gates * hidden, hidden]`; then, optionally, the biases of both `[directions, 2 * gates * hidden]`, each
 * sequence's length, and the first state `[directions, batch, hidden]`.
 * Results: every step's state `[steps, directions, batch, hidden]`, and the last state.
 */
export const recurrentSignatures = {
  rnn: recurrent(1),
  /** Gates: update, reset, candidate. */
  gru: recurrent(1),
  /** Gates: input, output, forget, cell. It also takes the first cell state and peepholes, and gives the last one. */
  lstm: recurrent(2),
};
