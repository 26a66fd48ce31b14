// Determinants and inverses of square matrices. Pivots depend on data, so they are worked out on the host, in float64.

import { checkShape, formatShape, invalidInput, sizeOf, type WideTensor, wideTensor } from '@tensel/ops/internal';

/** The number of rows of each matrix. */
function orderOf({ shape }: WideTensor): number {
  if (shape.length < 2 || shape.at(-1) !== shape.at(-2)) {
    invalidInput(`shape ${formatShape(shape)} does not end in a square matrix`);
  }
  return shape[shape.length - 1];
}

/** The rows of one matrix, with zeros after them up to `width`. */
function rowsOf({ data }: WideTensor, matrix: number, order: number, width: number): Float64Array[] {
  return Array.from({ length: order }, (_, index) => {
    const row = new Float64Array(width);
    for (let column = 0; column < order; column++)
      row[column] = Number(data[(matrix * order + index) * order + column]);
    return row;
  });
}

/** Subtracts a multiple of the pivot's row, so that `row` has 0 in the pivot's column. */
function eliminate(row: Float64Array, pivotRow: Float64Array, column: number): void {
  const factor = row[column] / pivotRow[column];
  for (let place = column + 1; place < row.length; place++) row[place] -= factor * pivotRow[place];
  row[column] = 0;
}

/** Gaussian elimination with partial pivoting. It gives the determinant. */
function triangulate(rows: Float64Array[]): number {
  let product = 1;
  for (let column = 0; column < rows.length; column++) {
    let best = column;
    for (let row = column + 1; row < rows.length; row++) {
      if (!(Math.abs(rows[row][column]) <= Math.abs(rows[best][column]))) best = row;
    }
    [rows[column], rows[best]] = [rows[best], rows[column]];
    const pivot = rows[column][column];
    product *= best === column ? pivot : -pivot;
    if (pivot !== 0) for (const row of rows.slice(column + 1)) eliminate(row, rows[column], column);
  }
  // A singular matrix gives 0, and never -0.
  return product + 0;
}

export function determinant([x]: WideTensor[]): WideTensor[] {
  const order = orderOf(x);
  const shape = x.shape.slice(0, -2);
  checkShape(shape, 8);
  const values = new Float64Array(sizeOf(shape)).map((_, matrix) => triangulate(rowsOf(x, matrix, order, order)));
  return [wideTensor(x.dtype, shape, values)];
}

/** A singular matrix gives infinities and NaN. */
export function inverse([x]: WideTensor[]): WideTensor[] {
  const order = orderOf(x);
  const values = new Float64Array(x.data.length);
  for (let matrix = 0; matrix * order ** 2 < values.length; matrix++) {
    const rows = rowsOf(x, matrix, order, 2 * order);
    for (const [index, row] of rows.entries()) row[order + index] = 1;
    triangulate(rows);
    for (let column = order - 1; column >= 0; column--) {
      const pivotRow = rows[column];
      for (const row of rows.slice(0, column)) eliminate(row, pivotRow, column);
      const solved = pivotRow.subarray(order).map((value) => value / pivotRow[column]);
      values.set(solved, (matrix * order + column) * order);
    }
  }
  return [wideTensor(x.dtype, x.shape, values)];
}
