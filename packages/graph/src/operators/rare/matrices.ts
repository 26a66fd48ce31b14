// Determinants and inverses of square matrices. Pivots depend on data, so they are worked out on the host, in float64.

import type { Work } from '@tensel/ir/internal';
import { checkShape, formatShape, invalidInput, sizeOf, type WideTensor } from '@tensel/ops/internal';
import type { HostWork } from './on-host.ts';
import { endsPiece } from './pieces.ts';

/** The number of rows of each matrix. */
function orderOf({ shape }: WideTensor): number {
  if (shape.length < 2 || shape.at(-1) !== shape.at(-2)) {
    invalidInput(`shape ${formatShape(shape)} does not end in a square matrix`);
  }
  return shape[shape.length - 1];
}

/** The rows of one matrix, with zeros after them up to `width`. */
function* rowsOf({ data }: WideTensor, matrix: number, order: number, width: number): Work<Float64Array[]> {
  const rows: Float64Array[] = [];
  for (let index = 0; index < order; index++) {
    const row = new Float64Array(width);
    for (let column = 0; column < order; column++)
      row[column] = Number(data[(matrix * order + index) * order + column]);
    rows.push(row);
    if (endsPiece(width)) yield;
  }
  return rows;
}

/** Subtracts a multiple of the pivot's row, so that `row` has 0 in the pivot's column. */
function eliminate(row: Float64Array, pivotRow: Float64Array, column: number): void {
  const factor = row[column] / pivotRow[column];
  for (let place = column + 1; place < row.length; place++) row[place] -= factor * pivotRow[place];
  row[column] = 0;
}

/** Gaussian elimination with partial pivoting. It gives the determinant. */
function* triangulate(rows: Float64Array[]): Work<number> {
  let product = 1;
  for (let column = 0; column < rows.length; column++) {
    let best = column;
    for (let row = column + 1; row < rows.length; row++) {
      if (!(Math.abs(rows[row][column]) <= Math.abs(rows[best][column]))) best = row;
    }
    [rows[column], rows[best]] = [rows[best], rows[column]];
    const pivot = rows[column][column];
    product *= best === column ? pivot : -pivot;
    if (endsPiece(rows.length - column)) yield;
    for (let row = column + 1; row < rows.length && pivot !== 0; row++) {
      eliminate(rows[row], rows[column], column);
      if (endsPiece(rows[row].length - column)) yield;
    }
  }
  // A singular matrix gives 0, and never -0.
  return product + 0;
}

export function* determinant([x]: WideTensor[]): HostWork {
  const order = orderOf(x);
  const shape = x.shape.slice(0, -2);
  checkShape(shape, 8);
  const values = new Float64Array(sizeOf(shape));
  for (let matrix = 0; matrix < values.length; matrix++) {
    values[matrix] = yield* triangulate(yield* rowsOf(x, matrix, order, order));
    // A matrix may have no rows.
    if (endsPiece(1)) yield;
  }
  return [{ dtype: x.dtype, shape, data: values }];
}

/** A singular matrix gives infinities and NaN. */
export function* inverse([x]: WideTensor[]): HostWork {
  const order = orderOf(x);
  const values = new Float64Array(x.data.length);
  for (let matrix = 0; matrix * order ** 2 < values.length; matrix++) {
    const rows = yield* rowsOf(x, matrix, order, 2 * order);
    for (const [index, row] of rows.entries()) row[order + index] = 1;
    yield* triangulate(rows);
    for (let column = order - 1; column >= 0; column--) {
      const pivotRow = rows[column];
      for (let row = 0; row < column; row++) {
        eliminate(rows[row], pivotRow, column);
        if (endsPiece(pivotRow.length - column)) yield;
      }
      const solved = pivotRow.subarray(order).map((value) => value / pivotRow[column]);
      values.set(solved, (matrix * order + column) * order);
    }
  }
  return [{ dtype: x.dtype, shape: x.shape, data: values }];
}
