import {
  boolean,
  choice,
  either,
  elementwiseName,
  type Fields,
  integer,
  integers,
  list,
  omissible,
  optional,
  record,
} from '../../attributes.ts';
import { signature } from '../../operator.ts';

const placement = {
  offset: integer,
  strides: integers,
};
export type Placement = Fields<typeof placement>;

const loopOperand = {
  ...placement,
  /** One of the operator's inputs. */
  tensor: integer,
  /** How far the region moves from one iteration to the next. */
  step: integer,
  /** A tensor of integers to use in the place of the iterations' numbers. */
  turnsFrom: optional(integer),
};
export type LoopOperand = Fields<typeof loopOperand>;

const command = {
  /** For `matmul`, the size is rows, depth and columns, and a third source is a bias. */
  work: either(choice('copy', 'matmul'), elementwiseName),
  size: integers,
  /** The target, then the sources. */
  operands: list(record(loopOperand)),
  /** Joins what the target holds with the new value, in place of replacing it. */
  combine: optional(elementwiseName),
};
export type Command = Fields<typeof command>;

const loopingRules = {
  /** Run once, before the iterations. */
  setup: list(record(command)),
  commands: list(record(command)),
  /** How many iterations there are. */
  turns: integer,
  /** Whether no iteration reads what another writes. */
  isParallel: omissible(boolean),
};
export type Looping = Fields<typeof loopingRules>;

const rasteringRules = {
  shape: integers,
  /** One for each input. */
  regions: list(record({ size: integers, source: record(placement), target: record(placement) })),
};
export type Rastering = Fields<typeof rasteringRules>;

export const regionSignatures = {
  /** Zeros, with a region of each input copied in. */
  raster: signature({ required: 1, attributes: rasteringRules }),
  /** Runs commands on regions of its inputs, `turns` times, and gives them all as they are then. */
  regionLoop: signature({ required: 1, attributes: loopingRules, dtypes: (inputs) => inputs }),
};
