import type { Outline, OutlineNode, OutlinePort } from '@tensel/graph/internal';
import { decode } from './flatbuffers.ts';
import { dtypeOf } from './node.ts';
import { outputIndexes } from './read.ts';
import { netSchema, type Op, type OpList, typeOf } from './schema.ts';
import { declaredShape, descriptionsOf, inputsOf, nameOf } from './tensor-list.ts';

const isInput = (op: Op): boolean => typeOf(op) === 'Input';

function nodesOf(list: OpList): OutlineNode[] {
  const descriptions = descriptionsOf(list);
  const namesOf = (indexes: readonly number[]): string[] => indexes.map((index) => nameOf(list, index));
  return list.ops
    .filter((op) => !isInput(op))
    .map((op) => {
      const outputs = namesOf(op.outputIndexes ?? []);
      const name = op.name || (outputs[0] ?? '');
      return { name, operator: typeOf(op), inputs: namesOf(inputsOf(op, descriptions)), outputs };
    });
}

function portOf(list: OpList, { main, outputIndexes: indexes }: Op): OutlinePort {
  const name = nameOf(list, indexes?.[0] ?? -1);
  const shape = declaredShape(main.Input?.dims);
  try {
    return { name, dtype: main.Input ? dtypeOf(main.Input.dataType) : null, shape };
  } catch {
    return { name, dtype: null, shape };
  }
}

export function outlineMnn(bytes: Uint8Array): Outline {
  const net = decode(bytes, netSchema);
  return {
    inputs: net.ops.filter(isInput).map((op) => portOf(net, op)),
    outputs: outputIndexes(net, undefined).map((index) => ({ name: nameOf(net, index), dtype: null, shape: null })),
    nodes: nodesOf(net),
    innerNodes: net.subgraphs.flatMap(nodesOf),
  };
}
