// Operators name tensors by index, run in the order of the file, and may write over the tensor that they read.
import type { TensorDescription } from './parameters.ts';
import { type Op, type OpList, typeOf } from './schema.ts';

export type Descriptions = ReadonlyMap<number, TensorDescription>;

export function nameOf({ tensorNames }: OpList, index: number): string {
  return tensorNames[index] || String(index);
}

/** Converters write an open size as -1 or 0, and no sizes both for a scalar and for an unknown rank. */
export function declaredShape(dims: readonly number[] | undefined): (number | null)[] | null {
  return dims?.length ? dims.map((size) => (size > 0 ? size : null)) : null;
}

export function descriptionsOf(list: OpList): Descriptions {
  return new Map(list.descriptions.map((description) => [description.index, description]));
}

/** A static model keeps the regions of a Raster with its result or, if it is old, with its one input. */
export function regionsOf(op: Op, descriptions: Descriptions): TensorDescription['regions'] {
  const lists = [op.outputIndexes, op.inputIndexes].map((indexes) => descriptions.get(indexes?.[0] ?? -1)?.regions);
  return lists.find((regions) => regions?.length) ?? [];
}

/** In the old form, nothing gives that input, and its regions name the true ones. */
export function inputsOf(op: Op, descriptions: Descriptions): readonly number[] {
  const isOldRaster =
    typeOf(op) === 'Raster' && !op.main.Extra && !descriptions.get(op.outputIndexes?.[0] ?? -1)?.regions.length;
  const regions = isOldRaster ? regionsOf(op, descriptions) : [];
  return regions.length > 0 ? regions.map((region) => region.origin) : (op.inputIndexes ?? []);
}

/** A region loop may also write into its inputs, which then follow its own results. */
export function outputsOf({ outputIndexes = [], inputIndexes = [], main }: Op): readonly number[] {
  const loop = main.LoopParam;
  const targets = new Set(loop?.commands.map(({ indexes }) => indexes?.[0]));
  return loop
    ? [...outputIndexes, ...inputIndexes.filter((_, at) => targets.has(loop.inputIndexes?.[at]))]
    : outputIndexes;
}

/** Inputs and constants may stand anywhere in the file; here they come first. */
function inRunningOrder({ ops }: OpList): Op[] {
  const isSource = (op: Op): boolean => ['Input', 'Const', 'TrainableParam'].includes(typeOf(op));
  return [...ops.filter(isSource), ...ops.filter((op) => !isSource(op))];
}

/** The tensors that nothing reads after they are written. */
export function unreadTensors(list: OpList): number[] {
  const descriptions = descriptionsOf(list);
  const unread = new Set<number>();
  for (const op of inRunningOrder(list)) {
    for (const index of inputsOf(op, descriptions)) unread.delete(index);
    for (const index of op.outputIndexes ?? []) unread.add(index);
  }
  return [...unread].sort((a, b) => a - b);
}

/** The operators that these tensors need, and every Input, each with those of its results that are needed. */
export function neededOps(list: OpList, descriptions: Descriptions, outputs: readonly number[]): [Op, Set<number>][] {
  const needed = new Set(outputs);
  const kept: [Op, Set<number>][] = [];
  for (const op of inRunningOrder(list).reverse()) {
    const results = outputsOf(op).filter((index) => needed.has(index));
    // A region loop keeps what its results held before.
    if (!op.main.LoopParam) for (const index of results) needed.delete(index);
    if (results.length === 0 && typeOf(op) !== 'Input') continue;
    for (const index of inputsOf(op, descriptions)) needed.add(index);
    kept.push([op, new Set(results)]);
  }
  return kept.reverse();
}
