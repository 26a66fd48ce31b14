// A sparse tensor is a tree with a level for each axis, and then for each axis of its blocks. A level lists all its
// indices, or else is compressed like the rows of a CSR matrix. The leaves are the stored values, in order.
import { aligned, choose, type Table } from '@tensel/graph/internal/flatbuffers';
import { arrayTypes, denseStrides, invalidModel, sizeOf, type Tensor, type TensorData } from '@tensel/ops/internal';
import { SparseLevel, Sparsity } from './slots.ts';

interface Level {
  readonly size: number;
  /** In the dense tensor. */
  readonly stride: number;
  /** Where each parent's indices start. */
  readonly segments?: ArrayLike<number>;
  readonly indices?: ArrayLike<number>;
}

const misfit = (): never => invalidModel('the indices of a sparse tensor do not fit its shape and values');

function listIn(level: Table, slot: number): ArrayLike<number> {
  const arrayType = choose('the type of sparse indices', level.byte(slot - 1) - 1, [
    Int32Array,
    Uint16Array,
    Uint8Array,
  ]);
  const width = arrayType.BYTES_PER_ELEMENT;
  return new arrayType(aligned(level.table(slot)?.bytes(0, width) ?? misfit(), width));
}

function levelsOf(sparsity: Table, shape: readonly number[]): Level[] {
  const [order, blockAxes] = [Sparsity.order, Sparsity.blockAxes].map((slot) => sparsity.ints(slot) ?? []);
  const tables = sparsity.tables(Sparsity.levels);
  const strides = denseStrides(shape);
  const axes = shape.map((size, axis) => ({ size, stride: strides[axis] }));
  if (blockAxes.length > shape.length) misfit();
  for (const axis of blockAxes) {
    const size = tables[order.indexOf(axes.length)]?.int(SparseLevel.size);
    const { size: whole, stride } = axes[axis] ?? misfit();
    if (!(size > 0 && whole % size === 0)) misfit();
    axes[axis] = { size: whole / size, stride: stride * size };
    axes.push({ size, stride });
  }
  if (order.length !== axes.length || tables.length !== axes.length || new Set(order).size < order.length) misfit();
  return tables.map((table, depth) => {
    const axis = axes[order[depth]] ?? misfit();
    if (!table.flag(SparseLevel.isCompressed)) return axis;
    return { ...axis, segments: listIn(table, SparseLevel.segments), indices: listIn(table, SparseLevel.indices) };
  });
}

/** How many leaves the tree has. The walk that follows can then trust it, and is no longer than its lists. */
function countLeaves(levels: readonly Level[]): number {
  return levels.reduce((parents, { size, segments, indices }) => {
    if (!segments || !indices) return parents * size;
    if (segments.length !== parents + 1 || segments[0] !== 0 || segments[parents] !== indices.length) misfit();
    for (let parent = 0; parent < parents; parent++) if (segments[parent] > segments[parent + 1]) misfit();
    for (let child = 0; child < indices.length; child++) if (!(indices[child] >= 0 && indices[child] < size)) misfit();
    return indices.length;
  }, 1);
}

/** The tensor's `data` holds only the stored values. */
export function densify({ dtype, shape, data: values }: Tensor, sparsity: Table): Tensor {
  const levels = levelsOf(sparsity, shape);
  if (countLeaves(levels) !== values.length) misfit();
  const data: TensorData = new arrayTypes[dtype](sizeOf(shape));
  const visit = (depth: number, parent: number, place: number): void => {
    if (depth === levels.length) {
      data[place] = values[parent];
      return;
    }
    const { size, stride, segments, indices } = levels[depth];
    const first = segments ? segments[parent] : parent * size;
    const end = segments ? segments[parent + 1] : first + size;
    for (let child = first; child < end; child++) {
      visit(depth + 1, child, place + (indices ? indices[child] : child - first) * stride);
    }
  };
  if (values.length > 0) visit(0, 0, 0);
  return { dtype, shape, data };
}
