// The operators of ONNX's own domain that most models do without. It is imported only for a file that uses one.
import type { Conversions } from '../node.ts';
import { lossConversions } from './losses.ts';
import { optionalConversions } from './optionals.ts';
import { randomConversions } from './random.ts';
import { sequenceControlConversions } from './sequence-control.ts';
import { sequenceConversions } from './sequences.ts';
import { signalConversions } from './signals.ts';

/** By kind. */
export const rareGroups: Conversions[] = [
  randomConversions,
  signalConversions,
  lossConversions,
  sequenceConversions,
  optionalConversions,
];

/** Its `If` and `Loop` take the place of the common ones. */
export const rareConversions: Conversions = Object.assign({}, ...rareGroups, sequenceControlConversions);
