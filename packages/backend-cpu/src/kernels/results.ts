// How convolutions, pools, products and norms store their `[rows, columns]` results: through the epilogue, from registers.
import { type Format, widthOf } from '@tensel/ir/internal';
import { call, type Expression, rebuild } from '@tensel/ops/internal';
import { emitExpression } from '../lanes/expression.ts';
import type { Lanes } from '../lanes/lanes.ts';
import { bytesInFormat, loadLanes, storeLanes } from '../lanes/memory.ts';
import type { KernelBuilder } from '../vector/builder.ts';
import type { Int, Term, VectorType } from '../vector/code.ts';
import { offsetBy } from '../vector/operations.ts';
import type { Formula } from './formula.ts';
import type { Given } from './kernel.ts';

export interface ResultSpec {
  readonly formula: Formula;
  /** Of the output. */
  readonly format: Format;
  readonly operands: readonly { readonly format: Format; readonly byRow: boolean; readonly byColumn: boolean }[];
}

/** The output, and then each operand. */
export type ResultParameters = readonly { readonly address: 'address'; readonly rowBytes: 'number' }[];

export function resultParameters({ operands }: ResultSpec): ResultParameters {
  return Array(1 + operands.length).fill({ address: 'address', rowBytes: 'number' });
}

/** The second argument of such a call, if it is a float32 constant of ordinary size. */
function constantOf(node: Expression, instruction: 'mul' | 'div'): number | undefined {
  if (node.kind !== 'call' || node.instruction !== instruction || node.args[1].kind !== 'literal') return undefined;
  const value = Number(node.args[1].value);
  return node.type === 'f32' && Math.abs(Math.log2(Math.abs(value))) < 20 ? value : undefined;
}

/** `x / a * b` as one product. It rounds no more often, and in a scaled hard swish the division is the dearest part. */
function mergeFactors(part: Expression): Expression {
  if (part.kind !== 'call') return part;
  const [inner] = part.args;
  const factor = constantOf(part, 'mul');
  const divisor = factor && constantOf(inner, 'div');
  return factor && divisor && inner.kind === 'call' ? call('mul', inner.args[0], factor / divisor) : part;
}

/** The vectors of each row. */
export type Tile = readonly (readonly Term<VectorType>[])[];

/** Stores consecutive rows, each `columns` wide. Their first column would be `columnBytes` into a row of float32. */
export type StoreTile = (row: Int, columnBytes: Int, tile: Tile, columns: number) => void;

export function resultWriter(fn: KernelBuilder, args: Given<ResultParameters>, spec: ResultSpec): StoreTile {
  const { lanes } = fn.target;
  const expression = rebuild(spec.formula.expression, mergeFactors);
  const output = { format: spec.format, byRow: true, byColumn: true };
  const views = [output, ...spec.operands].map((view, index) => ({ ...view, ...args[index] }));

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
        const result = emitExpression(fn, expression, values, count);
        storeLanes(fn, spec.format, result, offsetBy(cursors[0], column, widthOf(spec.format)), 'next');
      });
      for (const [index, { byRow, rowBytes }] of views.entries()) if (byRow) fn.advance(cursors[index], rowBytes);
    });
  };
}
