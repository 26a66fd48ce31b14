// The ways into a model, and the names of their inputs and outputs.
import { lackTensor } from '@tensel/graph/internal';
import type { Table } from '@tensel/graph/internal/flatbuffers';
import { itemAt, type StoredSubgraph, type TfliteFile } from './file.ts';
import { Model, Signature, SignatureEntry } from './slots.ts';

export type NamedTensor = readonly [name: string, index: number];

export interface Entry {
  /** The signature's, if there is one. */
  readonly key?: string;
  readonly subgraph: StoredSubgraph;
  readonly inputs: readonly NamedTensor[];
  readonly outputs: readonly NamedTensor[];
}

/** In the subgraph's order, under the signature's names where it has them. Tensors' own names need not be unique. */
function named({ tensors }: StoredSubgraph, indexes: readonly number[], signed: readonly Table[] = []): NamedTensor[] {
  const given = new Map<number, string[]>();
  for (const entry of signed) {
    const [name, index] = [entry.string(SignatureEntry.name), entry.int(SignatureEntry.tensor)];
    itemAt(tensors, index, 'tensor');
    if (name && !given.get(index)?.push(name)) given.set(index, [name]);
  }
  const ports = new Map<string, number>();
  for (const index of new Set(indexes)) {
    for (const name of given.get(index) ?? [tensors[index].name]) {
      ports.set(ports.has(name) ? `${name}:${index}` : name, index);
    }
  }
  return [...ports];
}

function entryOf(subgraph: StoredSubgraph, signature?: Table): Entry {
  return {
    key: signature?.string(Signature.key),
    subgraph,
    inputs: named(subgraph, subgraph.inputs, signature?.tables(Signature.inputs)),
    outputs: named(subgraph, subgraph.outputs, signature?.tables(Signature.outputs)),
  };
}

/** The first subgraph, which TFLite runs by default, and then those of the other signatures. */
export function entriesOf(file: TfliteFile): Entry[] {
  const signatures = new Map(file.root.tables(Model.signatures).map((each) => [each.int(Signature.subgraph), each]));
  return [...new Set([0, ...signatures.keys()])].map((index) => entryOf(file.subgraph(index), signatures.get(index)));
}

/** What a caller may ask for: any tensor, and an output also as `signature/output`. */
function tensorsByName({ key, subgraph, inputs, outputs }: Entry): Map<string, number> {
  return new Map([
    ...subgraph.tensors.map(({ name }, index): NamedTensor => [name, index]),
    ...(key ? outputs.map(([name, index]): NamedTensor => [`${key}/${name}`, index]) : []),
    ...inputs,
    ...outputs,
  ]);
}

/** The first entry that has the first of these tensors, with them for its outputs. */
export function entryFor(entries: readonly Entry[], wanted: readonly string[]): Entry {
  for (const entry of entries) {
    const indexes = tensorsByName(entry);
    if (!indexes.has(wanted[0])) continue;
    return { ...entry, outputs: [...new Set(wanted)].map((name) => [name, indexes.get(name) ?? lackTensor(name)]) };
  }
  lackTensor(wanted[0]);
}
