// How convolutions, pools, products and norms store their `[rows, columns]` results: through the epilogue, from registers.
import { type Format, widthOf } from '@tensel/ir/internal';
import { emitExpression } from '../lanes/expression.ts';
import { floatLanes, type Lanes } from '../lanes/lanes.ts';
import { bytesInFormat, loadLanes, storeLanes } from '../lanes/memory.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Int, Term, VectorType } from '../vector/code.ts';
import { f32x, i32x, offsetBy } from '../vector/operations.ts';
import type { Formula } from './formula.ts';
import type { Given } from './kernel.ts';

export interface ResultSpec {
  readonly formula: Formula;
  /** Of the output. */
  readonly format: Format;
  readonly operands: readonly { readonly format: Format; readonly byRow: boolean; readonly byColumn: boolean }[];
  /** How many more operands the formula has, each of which is one float32 for all results. */
  readonly scalars: number;
}

export type ResultParameters = {
  /** The output, and then each operand. */
  readonly matrices: readonly { readonly address: 'address'; readonly rowBytes: 'number' }[];
  /** The bits of each float32. */
  readonly scalars: readonly 'number'[];
};

export function resultParameters({ operands, scalars }: ResultSpec): ResultParameters {
  return {
    matrices: Array(1 + operands.length).fill({ address: 'address', rowBytes: 'number' }),
    scalars: Array(scalars).fill('number'),
  };
}

/** The vectors of each row. */
export type Tile = readonly (readonly Term<VectorType>[])[];

/** Stores consecutive rows, each `columns` wide. Their first column would be `columnBytes` into a row of float32. */
export type StoreTile = (row: Int, columnBytes: Int, tile: Tile, columns: number) => void;

export function resultWriter(fn: KernelBuilder, args: Given<ResultParameters>, spec: ResultSpec): StoreTile {
  const { lanes } = fn.target;
  const { expression } = spec.formula;
  const output = { format: spec.format, byRow: true, byColumn: true };
  const views = [output, ...spec.operands].map((view, index) => ({ ...view, ...args.matrices[index] }));
  const scalars = args.scalars.map((bits) => floatLanes(fn.let(f32x.fromBits(i32x.splat(bits)), 'scalar'), lanes));

  return (row, columnBytes, tile, columns) => {
    const cursors = views.map(({ address, rowBytes, format, byRow, byColumn }, index) => {
      const rowStart = byRow ? offsetBy(address, row, rowBytes) : address;
      return fn.let(
        byColumn ? offsetBy(rowStart, bytesInFormat(columnBytes, format)) : rowStart,
        index ? 'operand' : 'output',
      );
    });
    const loaded: Lanes[][] = tile[0].map(() => []);
    tile.forEach((vectors, rowIndex) => {
      vectors.forEach((vector, place) => {
        const column = place * lanes;
        const count = Math.min(lanes, columns - column);
        const values = loaded[place];
        values[0] = { type: vector.type === 'f32x' ? 'f32' : 'i32', count, parts: [vector] };
        views.forEach(({ format, byRow, byColumn }, index) => {
          if (index === 0 || (rowIndex > 0 && !byRow)) return;
          const address = offsetBy(cursors[index], byColumn ? column : 0, widthOf(format));
          values[index] = loadLanes(fn, format, count, address, byColumn ? 'next' : 'same');
        });
        const result = emitExpression(fn, expression, values.concat(scalars), count);
        storeLanes(fn, spec.format, result, offsetBy(cursors[0], column, widthOf(spec.format)), 'next');
      });
      for (const [index, { byRow, rowBytes }] of views.entries()) if (byRow) fn.advance(cursors[index], rowBytes);
    });
  };
}
