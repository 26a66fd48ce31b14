import type { Outline, OutlineBody, OutlineNode, OutlinePort } from '@tensel/graph/internal';
import { entriesOf, type NamedTensor } from './entries.ts';
import { ABSENT, declaredShape, type Op, type StoredSubgraph, TfliteFile } from './file.ts';
import { scaleAndZeroPointOf } from './quantization.ts';
import { If, Operator, While } from './slots.ts';
import { isDType } from './types.ts';

/** For an operator that runs subgraphs, the option that holds the index of each. */
const BODY_SLOTS = new Map<string, Record<string, number>>([
  ['IF', { true: If.whenTrue, false: If.whenFalse }],
  ['WHILE', { condition: While.condition, body: While.body }],
]);

function bodiesOf(file: TfliteFile, { type, table }: Op): OutlineBody[] {
  return Object.entries(BODY_SLOTS.get(type) ?? {}).flatMap(([name, slot]) => {
    const subgraph = file.subgraphs[table.table(Operator.options)?.int(slot) ?? ABSENT];
    if (!subgraph) return [];
    const [inputs, outputs] = [subgraph.inputs, subgraph.outputs].map((side) =>
      side.map((at) => subgraph.tensors[at].name),
    );
    return {
      name,
      inputs,
      outputs,
      // On demand, since a subgraph may run itself.
      get nodes(): OutlineNode[] {
        return nodesOf(file, subgraph);
      },
    };
  });
}

/** `ports` gives the model's inputs and outputs the names that a run knows them by. */
function nodesOf(
  file: TfliteFile,
  { tensors, ops }: StoredSubgraph,
  ports: readonly NamedTensor[] = [],
): OutlineNode[] {
  const renamed = new Map(ports.map(([name, index]) => [index, name]));
  const namesOf = (indexes: readonly number[]): string[] =>
    indexes.filter((index) => index !== ABSENT).map((index) => renamed.get(index) ?? tensors[index].name);
  return ops.map((op) => ({
    name: tensors[op.outputs[0]]?.name ?? '',
    operator: op.type,
    inputs: namesOf(op.inputs),
    outputs: namesOf(op.outputs),
    bodies: bodiesOf(file, op),
  }));
}

export function outlineTflite(bytes: Uint8Array): Outline {
  const file = new TfliteFile(bytes);
  const [{ subgraph, inputs, outputs }] = entriesOf(file);
  const portOf = ([name, index]: NamedTensor): OutlinePort => {
    const tensor = subgraph.tensors[index];
    const dtype = isDType(tensor.type) ? tensor.type : null;
    const quantization = scaleAndZeroPointOf(tensor);
    return { name, dtype, shape: declaredShape(tensor), ...(quantization && { quantization }) };
  };
  return {
    inputs: inputs.map(portOf),
    outputs: outputs.map(portOf),
    nodes: nodesOf(file, subgraph, [...outputs, ...inputs]),
    innerNodes: file.subgraphs.slice(1).flatMap((inner) => nodesOf(file, inner)),
  };
}
