// The frame of an MNN file. Operators name tensors by index, run in the order of the file, and may write over the
// tensor that they read.
import type { Table } from '@tensel/graph/internal/flatbuffers';
import { Command, Description, Loop, Operator, Region, Tag } from './slots.ts';
import { typeNames } from './types.ts';

export interface Op {
  readonly table: Table;
  readonly type: string;
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
}

/** The operators of the net or of a subgraph. */
export interface OpList {
  readonly ops: readonly Op[];
  readonly tensorNames: readonly string[];
  readonly descriptions: ReadonlyMap<number, Table>;
}

export interface StoredSubgraph extends OpList {
  readonly name: string;
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
}

export function typeOf(op: Table): string {
  const type = op.int(Operator.type);
  return typeNames.get(type) ?? `operator number ${type}`;
}

export function parametersOf(op: Table, tag: Tag): Table | undefined {
  return op.byte(Operator.tag) === tag ? op.table(Operator.parameters) : undefined;
}

export function regionsAt(descriptions: OpList['descriptions'], index: number): readonly Table[] {
  return descriptions.get(index)?.tables(Description.regions) ?? [];
}

export function opListOf(
  tables: readonly Table[],
  tensorNames: readonly string[],
  described: readonly Table[],
): OpList {
  const descriptions = new Map(described.map((description) => [description.int(Description.index), description]));
  const ops = tables.map((table) => {
    const type = typeOf(table);
    const inputs = table.ints(Operator.inputs) ?? [];
    const outputs = table.ints(Operator.outputs) ?? [];
    // An old static model keeps a Raster's regions with its one input. Nothing gives that, and they name the true ones.
    const isOldRaster =
      type === 'Raster' && !parametersOf(table, Tag.Extra) && regionsAt(descriptions, outputs[0]).length === 0;
    const origins = isOldRaster ? regionsAt(descriptions, inputs[0]).map((region) => region.int(Region.origin)) : [];
    return { table, type, inputs: origins.length > 0 ? origins : inputs, outputs };
  });
  return { ops, tensorNames, descriptions };
}

export function nameOf({ tensorNames }: OpList, index: number): string {
  return tensorNames[index] || String(index);
}

/** Converters write an open size as -1 or 0, and no sizes both for a scalar and for an unknown rank. */
export function declaredShape(dims: readonly number[] | undefined): (number | null)[] | null {
  return dims?.length ? dims.map((size) => (size > 0 ? size : null)) : null;
}

/** A region loop may also write into its inputs, which then follow its own results. */
export function outputsOf({ table, inputs, outputs }: Op): readonly number[] {
  const loop = parametersOf(table, Tag.Loop);
  if (!loop) return outputs;
  const targets = new Set(loop.tables(Loop.commands).map((command) => command.ints(Command.indexes)?.[0]));
  return [...outputs, ...inputs.filter((_, place) => targets.has(loop.ints(Loop.inputs)?.[place]))];
}

/** Inputs and constants may stand anywhere in the file; here they come first. */
function inRunningOrder({ ops }: OpList): Op[] {
  const isSource = ({ type }: Op): boolean => ['Input', 'Const', 'TrainableParam'].includes(type);
  return [...ops.filter(isSource), ...ops.filter((op) => !isSource(op))];
}

/** The tensors that nothing reads after they are written. */
export function unreadTensors(list: OpList): number[] {
  const unread = new Set<number>();
  for (const { inputs, outputs } of inRunningOrder(list)) {
    for (const index of inputs) unread.delete(index);
    for (const index of outputs) unread.add(index);
  }
  return [...unread].sort((a, b) => a - b);
}

/** An operator, with those of its results that are needed. */
export type NeededOp = [Op, Set<number>];

/** The operators that these tensors need, and every Input. */
export function neededOps(list: OpList, outputs: readonly number[]): NeededOp[] {
  const needed = new Set(outputs);
  const kept: NeededOp[] = [];
  for (const op of inRunningOrder(list).reverse()) {
    const results = outputsOf(op).filter((index) => needed.has(index));
    // A region loop keeps what its results held before.
    if (!parametersOf(op.table, Tag.Loop)) for (const index of results) needed.delete(index);
    if (results.length === 0 && op.type !== 'Input') continue;
    for (const index of op.inputs) needed.add(index);
    kept.push([op, new Set(results)]);
  }
  return kept.reverse();
}
