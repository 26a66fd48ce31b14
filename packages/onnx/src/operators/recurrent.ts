import type { AttributesOf } from '@tensel/graph';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';
import { ACTIVATIONS } from './elementwise.ts';

type Activation = NonNullable<AttributesOf<'lstm'>['activations']>[number];

/** An activation that the file names. Those that have an alpha or a beta take the next one from `parameters`. */
export function activationOf(
  node: OnnxNode,
  name: string,
  parameters: ((number | undefined)[] | undefined)[],
): Activation {
  const known = Object.keys(ACTIVATIONS).find((key) => key.toLowerCase() === name.toLowerCase());
  const [row, ...defaults] = ACTIVATIONS[known ?? node.refuse(`the activation ${name}`)];
  return [row, ...defaults.map((fallback, index) => parameters[index]?.shift() ?? fallback)];
}

export const recurrent =
  (name: 'rnn' | 'gru' | 'lstm', quantized = false): Conversion =>
  (node, inputs) => {
    // The weights' shape says the same.
    node.attribute('hidden_size');
    const parameters = [node.numbers('activation_alpha'), node.numbers('activation_beta')];
    const names = node.attribute('activations')?.message.strings(9);
    return node.applyAll(name, inputs, {
      direction: node.word('direction', 'forward', 'reverse', 'bidirectional'),
      activations: names?.map((each) => activationOf(node, each, parameters)),
      clip: node.optionalNumber('clip'),
      batchFirst: node.flag('layout'),
      quantized,
      coupled: name === 'lstm' && node.flag('input_forget'),
      linearBeforeReset: name === 'gru' && node.flag('linear_before_reset'),
    });
  };

export const recurrentConversions: Conversions = {
  GRU: recurrent('gru'),
  LSTM: recurrent('lstm'),
  RNN: recurrent('rnn'),
};
