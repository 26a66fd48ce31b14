import type { Outline, OutlineBody, OutlineNode, OutlinePort } from '@tensel/graph/internal';
import { declaredShape, nameOf, type Op, type OpList, parametersOf } from './net.ts';
import { If, Input, Operator, Tag, While } from './slots.ts';
import { Translation } from './translation.ts';
import { DataType, dtypeOf } from './types.ts';

const isInput = ({ type }: Op): boolean => type === 'Input';

const namesIn = (list: OpList, indexes: readonly number[]): string[] => indexes.map((index) => nameOf(list, index));

function subgraphNames({ table }: Op): string[] {
  const [branch, loop] = [parametersOf(table, Tag.If), parametersOf(table, Tag.While)];
  if (branch) return [branch.string(If.whenTrue), branch.string(If.whenFalse)];
  return loop ? [loop.string(While.condition), loop.string(While.body)] : [];
}

function nodesOf(list: OpList, bodies: ReadonlyMap<string, OutlineBody>): OutlineNode[] {
  return list.ops
    .filter((op) => !isInput(op))
    .map((op) => {
      const outputs = namesIn(list, op.outputs);
      const name = op.table.string(Operator.name) || (outputs[0] ?? '');
      const own = subgraphNames(op).flatMap((subgraph) => bodies.get(subgraph) ?? []);
      return { name, operator: op.type, inputs: namesIn(list, op.inputs), outputs, bodies: own };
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

/** Subgraphs name one another in any order, so all exist before any is filled. */
function bodiesOf(subgraphs: Translation['subgraphs']): Map<string, OutlineBody> {
  const bodies = new Map<string, OutlineBody>();
  for (const [name, list] of subgraphs) {
    bodies.set(name, { name, inputs: namesIn(list, list.inputs), outputs: namesIn(list, list.outputs), nodes: [] });
  }
  for (const [name, list] of subgraphs) (bodies.get(name) as OutlineBody).nodes = nodesOf(list, bodies);
  return bodies;
}

export function outlineMnn(bytes: Uint8Array): Outline {
  const translation = new Translation(bytes, {});
  const { list, subgraphs } = translation;
  const bodies = bodiesOf(subgraphs);
  return {
    inputs: list.ops.filter(isInput).map((op) => portOf(list, op)),
    outputs: translation.outputIndexes().map((index) => ({ name: nameOf(list, index), dtype: null, shape: null })),
    nodes: nodesOf(list, bodies),
    innerNodes: [...bodies.values()].flatMap(({ nodes }) => nodes),
  };
}
