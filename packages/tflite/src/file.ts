// The frame of a TFLite file. Operators name tensors by index, and run in the order of the file.
import { rootOf, type Table } from '@tensel/graph/internal/flatbuffers';
import { invalidModel, unsupported } from '@tensel/ops/internal';
import { BUILTIN_NAMES } from './builtins.ts';
import { Buffer, Model, Operator, OperatorCode, Subgraph, Tensor } from './slots.ts';
import { TYPE_NAMES } from './types.ts';

const SCHEMA_VERSION = 3;
/** The index of an optional input that is left out. */
export const ABSENT = -1;

export interface StoredTensor {
  readonly table: Table;
  readonly name: string;
  readonly type: string;
  /** As it was saved, with 1 for a free size. */
  readonly shape: readonly number[];
}

export interface Op {
  readonly table: Table;
  /** A builtin's name, or a custom operator's own. */
  readonly type: string;
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
}

export interface StoredSubgraph {
  readonly tensors: readonly StoredTensor[];
  readonly ops: readonly Op[];
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
}

export function itemAt<Item>(items: readonly Item[], index: number, label: string): Item {
  return items[index] ?? invalidModel(`the file is damaged: it has no ${label} number ${index}`);
}

/** With `null` for a free size. Old files write no sizes both for a scalar and for an unknown rank. */
export function declaredShape({ table, shape }: StoredTensor): (number | null)[] | null {
  const signature = table.ints(Tensor.shapeSignature);
  const sizes = signature?.length ? signature : shape;
  return sizes.length > 0 || table.flag(Tensor.hasRank) ? sizes.map((size) => (size < 0 ? null : size)) : null;
}

function operatorTypeOf(table: Table): string {
  // Numbers past 127 needed a wider field, which old files lack.
  const code = Math.max(table.byte(OperatorCode.shortCode), table.int(OperatorCode.code));
  const name = BUILTIN_NAMES[code] ?? `operator number ${code}`;
  return (name === 'CUSTOM' && table.string(OperatorCode.customName)) || name;
}

function tensorOf(table: Table, index: number): StoredTensor {
  const code = table.byte(Tensor.type);
  const name = table.string(Tensor.name) || String(index);
  return { table, name, type: TYPE_NAMES[code] ?? `number ${code}`, shape: table.ints(Tensor.shape) ?? [] };
}

function subgraphOf(subgraph: Table, types: readonly string[]): StoredSubgraph {
  const tensors = subgraph.tables(Subgraph.tensors).map(tensorOf);
  const indexesIn = (table: Table, slot: number, areOptional = false): readonly number[] => {
    const indexes = table.ints(slot) ?? [];
    for (const index of indexes) if (!areOptional || index !== ABSENT) itemAt(tensors, index, 'tensor');
    return indexes;
  };
  const ops = subgraph.tables(Subgraph.operators).map((table) => ({
    table,
    type: itemAt(types, table.int(Operator.codeIndex), 'operator code'),
    inputs: indexesIn(table, Operator.inputs, true),
    outputs: indexesIn(table, Operator.outputs),
  }));
  return { tensors, ops, inputs: indexesIn(subgraph, Subgraph.inputs), outputs: indexesIn(subgraph, Subgraph.outputs) };
}

export class TfliteFile {
  readonly root: Table;
  readonly subgraphs: readonly StoredSubgraph[];
  readonly #buffers: readonly Uint8Array[];

  constructor(readonly bytes: Uint8Array) {
    if (String.fromCharCode(...bytes.subarray(4, 8)) !== 'TFL3') invalidModel('the file is no TFLite model');
    const root = rootOf(bytes);
    const version = root.int(Model.version);
    if (version !== SCHEMA_VERSION) unsupported(`version ${version} of the TFLite format`);
    const types = root.tables(Model.operatorCodes).map(operatorTypeOf);
    this.root = root;
    this.subgraphs = root.tables(Model.subgraphs).map((table) => subgraphOf(table, types));
    // All of them, so that a file that is cut short shows even where only unused bytes are lost.
    this.#buffers = root.tables(Model.buffers).map((each) => this.#data(each, Buffer.data, Buffer.offset, Buffer.size));
  }

  subgraph(index: number): StoredSubgraph {
    return itemAt(this.subgraphs, index, 'subgraph');
  }

  /** The first buffer is always empty, and some files leave it out. */
  buffer(index: number): Uint8Array {
    return index === 0 && this.#buffers.length === 0 ? new Uint8Array() : itemAt(this.#buffers, index, 'buffer');
  }

  customOptionsOf({ table }: Op): Uint8Array {
    return this.#data(table, Operator.customOptions, Operator.customOffset, Operator.customSize);
  }

  /** Data lies in the FlatBuffer, or past it, which lets a file exceed 2 GiB. An offset of 1 is a placeholder. */
  #data(table: Table, inlineSlot: number, offsetSlot: number, sizeSlot: number): Uint8Array {
    const { buffer, byteOffset, length } = this.bytes;
    const [offset, size] = [table.long(offsetSlot), table.long(sizeSlot)];
    if (offset === 0 || offset === 1) return table.bytes(inlineSlot) ?? new Uint8Array();
    if (offset < 0 || size < 0 || offset + size > length) {
      invalidModel(`the file is cut short or damaged: it has ${length} bytes and points to byte ${offset + size}`);
    }
    return new Uint8Array(buffer, byteOffset + offset, size);
  }
}
