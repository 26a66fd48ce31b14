// How convolutions, pools and products store their `[rows, columns]` results: through the epilogue, from registers.
import type { Format } from '@tensel/ir/internal';
import { call, type Expression, rebuild } from '@tensel/ops/internal';
import { emitExpression } from '../lanes/expression.ts';
import { LANES, type Lanes, loadLanes, storeLanes, VECTOR_BYTES } from '../lanes/lanes.ts';
import { type Int, i32, offsetBy, type Vector } from '../wasm/instructions.ts';
import type { Formula } from './formula.ts';
import type { Given, KernelBuilder } from './kernel.ts';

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

/** Stores consecutive rows, each `columns` wide, with their first column `columnBytes` into the row. */
export type StoreTile = (row: Int, columnBytes: Int, tile: readonly (readonly Vector[])[], columns: number) => void;

export function resultWriter(
  fn: KernelBuilder,
  args: Given<ResultParameters>,
  { formula, operands }: ResultSpec,
): StoreTile {
  const expression = rebuild(formula.expression, mergeFactors);
  const views = [{ byRow: true, byColumn: true }, ...operands].map((view, index) => ({
    ...view,
    base: args[index].address,
    stride: args[index].rowBytes,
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
        const result = emitExpression(fn, expression, values, count);
        storeLanes(fn, result, i32.add(cursors[0], place * VECTOR_BYTES), 'next');
      });
      for (const [index, { byRow, stride }] of views.entries()) if (byRow) fn.advance(cursors[index], stride);
    });
  };
}
