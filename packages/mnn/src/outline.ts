import type { Outline, OutlineNode, OutlinePort } from '@tensel/graph/internal';
import { declaredShape, nameOf, type Op, type OpList, parametersOf } from './net.ts';
import { Input, Operator, Tag } from './slots.ts';
import { Translation } from './translation.ts';
import { DataType, dtypeOf } from './types.ts';

const isInput = ({ type }: Op): boolean => type === 'Input';

function nodesOf(list: OpList): OutlineNode[] {
  const namesOf = (indexes: readonly number[]): string[] => indexes.map((index) => nameOf(list, index));
  return list.ops
    .filter((op) => !isInput(op))
    .map((op) => {
      const outputs = namesOf(op.outputs);
      const name = op.table.string(Operator.name) || (outputs[0] ?? '');
      return { name, operator: op.type, inputs: namesOf(op.inputs), outputs };
    });
}

function portOf(list: OpList, { table, outputs }: Op): OutlinePort {
  const name = nameOf(list, outputs[0] ?? -1);
  const input = parametersOf(table, Tag.Input);
  const shape = declaredShape(input?.ints(Input.dims));
  try {
    return { name, dtype: input ? dtypeOf(input.int(Input.dataType, DataType.float)) : null, shape };
  } catch {
    return { name, dtype: null, shape };
  }
}

export function outlineMnn(bytes: Uint8Array): Outline {
  const translation = new Translation(bytes, {});
  const { list, subgraphs } = translation;
  return {
    inputs: list.ops.filter(isInput).map((op) => portOf(list, op)),
    outputs: translation.outputIndexes().map((index) => ({ name: nameOf(list, index), dtype: null, shape: null })),
    nodes: nodesOf(list),
    innerNodes: [...subgraphs.values()].flatMap(nodesOf),
  };
}
