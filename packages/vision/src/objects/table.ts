// An output as a row of numbers for each box, however it lies in memory.
import type { Bounds } from '../candidates.ts';

export class Table {
  readonly rows: number;
  readonly #data: Float32Array;
  readonly #rowStep: number;
  readonly #columnStep: number;

  constructor(
    data: Float32Array,
    readonly columns: number,
    isTransposed = false,
  ) {
    this.rows = data.length / columns;
    this.#data = data;
    [this.#rowStep, this.#columnStep] = isTransposed ? [1, this.rows] : [columns, 1];
  }

  at(row: number, column: number): number {
    return this.#data[row * this.#rowStep + column * this.#columnStep];
  }

  column(column: number): Float32Array {
    return new Float32Array(this.rows).map((_, row) => this.at(row, column));
  }

  /** The first four numbers of a row. */
  boxAt(row: number): Bounds {
    return [this.at(row, 0), this.at(row, 1), this.at(row, 2), this.at(row, 3)];
  }

  /** The column from `first` on in which a row has its largest number. */
  largestFrom(row: number, first: number): number {
    let [best, largest] = [first, this.at(row, first)];
    for (let column = first + 1; column < this.columns; column++) {
      const value = this.at(row, column);
      if (value > largest) [best, largest] = [column, value];
    }
    return best;
  }
}
