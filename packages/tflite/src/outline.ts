import type { Outline, OutlineNode, OutlinePort } from '@tensel/graph/internal';
import { entriesOf, type NamedTensor } from './entries.ts';
import { ABSENT, declaredShape, type StoredSubgraph, TfliteFile } from './file.ts';
import { scaleAndZeroPointOf } from './quantization.ts';
import { isDType } from './types.ts';

/** `ports` gives the model's inputs and outputs the names that a run knows them by. */
function nodesOf({ tensors, ops }: StoredSubgraph, ports: readonly NamedTensor[] = []): OutlineNode[] {
  const renamed = new Map(ports.map(([name, index]) => [index, name]));
  const namesOf = (indexes: readonly number[]): string[] =>
    indexes.filter((index) => index !== ABSENT).map((index) => renamed.get(index) ?? tensors[index].name);
  return ops.map(({ type, inputs, outputs }) => ({
    name: tensors[outputs[0]]?.name ?? '',
    operator: type,
    inputs: namesOf(inputs),
    outputs: namesOf(outputs),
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
    nodes: nodesOf(subgraph, [...outputs, ...inputs]),
    innerNodes: file.subgraphs.slice(1).flatMap((inner) => nodesOf(inner)),
  };
}
