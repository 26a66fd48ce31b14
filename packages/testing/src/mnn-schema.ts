// The frame of an MNN file: the net, its subgraphs, operators and tensors.
import { typeNames } from '@tensel/mnn/internal';
import { byte, bytes, type Decoded, int, ints, string, strings, table, tables, union } from './flatbuffers-schema.ts';
import { layout, parameterTables, source, tensorDescription } from './mnn-parameters.ts';

const op = {
  inputIndexes: ints(0),
  main: union(2, parameterTables),
  name: string(3),
  outputIndexes: ints(4),
  type: int(5),
  defaultLayout: layout(6, 'NHWC'),
  externalPath: string(7),
};

const subgraph = {
  name: string(0),
  inputs: ints(1),
  outputs: ints(2),
  tensorNames: strings(3),
  ops: tables(4, op),
  descriptions: tables(5, tensorDescription),
};

export const netSchema = {
  bizCode: string(0),
  descriptions: tables(1, tensorDescription),
  extraInfo: table(2, { buffer: bytes(0) }),
  ops: tables(3, op),
  outputNames: strings(4),
  source: source(6),
  tensorNames: strings(7),
  /** 2 marks a static model, whose tensors all have a described shape. */
  usage: byte(9),
  subgraphs: tables(10, subgraph),
};

export type Op = Decoded<typeof op>;
export type Net = Decoded<typeof netSchema>;

export function typeOf({ type }: Pick<Op, 'type'>): string {
  return typeNames.get(type) ?? `operator number ${type}`;
}
