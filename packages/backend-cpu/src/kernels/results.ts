// How convolutions, pools and products store their `[rows, columns]` results: through the epilogue, from registers.
import { emitExpression } from '../lanes/expression.ts';
import { LANES, type Lanes, loadLanes, storeLanes, VECTOR_BYTES } from '../lanes/lanes.ts';
import { type Int, i32, offsetBy, type Vector } from '../wasm/instructions.ts';
import type { Formula } from './formula.ts';
import type { KernelBuilder } from './kernel.ts';

export interface ResultSpec {
  readonly formula: Formula;
  readonly operands: readonly { readonly byRow: boolean; readonly byColumn: boolean }[];
}

/** Stores consecutive rows, each `columns` wide, with their first column `columnBytes` into the row. */
export type StoreTile = (row: Int, columnBytes: Int, tile: readonly (readonly Vector[])[], columns: number) => void;

/** Its arguments are an address and the bytes between rows, for the output and then for each operand. */
export function resultWriter(fn: KernelBuilder, { formula, operands }: ResultSpec): StoreTile {
  const views = [{ byRow: true, byColumn: true }, ...operands].map((view) => ({
    ...view,
    base: fn.address(),
    stride: fn.number(),
  }));

  return (row, columnBytes, tile, columns) => {
    const cursors = views.map(({ base, stride, byRow, byColumn }) =>
      fn.let(i32.add(offsetBy(base, row, byRow ? stride : 0), byColumn ? columnBytes : 0)),
    );
    const loaded: Lanes[][] = tile[0].map(() => []);
    tile.forEach((vectors, rowIndex) => {
      vectors.forEach((vector, place) => {
        const count = Math.min(LANES, columns - place * LANES);
        const values = loaded[place];
        values[0] = { type: 'f32', count, parts: [vector] };
        views.forEach(({ byRow, byColumn }, index) => {
          if (index === 0 || (rowIndex > 0 && !byRow)) return;
          const address = i32.add(cursors[index], byColumn ? place * VECTOR_BYTES : 0);
          values[index] = loadLanes(fn, 'f32', count, address, byColumn ? 'next' : 'same');
        });
        const result = emitExpression(fn, formula.expression, values, count);
        storeLanes(fn, result, i32.add(cursors[0], place * VECTOR_BYTES), 'next');
      });
      for (const [index, { byRow, stride }] of views.entries()) if (byRow) fn.advance(cursors[index], stride);
    });
  };
}
