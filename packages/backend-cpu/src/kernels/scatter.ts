import { combiningInstructions, type Format, type ScatterStep, widthOf } from '@tensel/ir/internal';
import { call, operand } from '@tensel/ops/internal';
import { emitExpression } from '../lanes/expression.ts';
import { loadInteger, loadLanes, storeLanes } from '../lanes/memory.ts';
import type { Int } from '../vector/code.ts';
import { i32, offsetBy } from '../vector/operations.ts';
import { checkedIndex, INDEX_CHECK } from './elements.ts';
import { defineKernel } from './kernel.ts';
import { addresses, numbers } from './parameters.ts';

interface ScatterSpec {
  readonly operation: ScatterStep['operation'];
  readonly formats: Readonly<Record<'indices' | 'updates' | 'output', Format>>;
}

/** It takes `count` indices, and `columns` elements from each of their rows, which have `rowLength` in all. */
const PARAMETERS = {
  ...addresses('indices', 'updates', 'output'),
  ...numbers('count', 'columns', 'rowLength'),
  check: INDEX_CHECK,
};

export const scatterKernel = defineKernel(
  'scatter',
  (_spec: ScatterSpec) => PARAMETERS,
  (fn, { indices, updates, output, count, columns, rowLength, check }, { operation, formats }) => {
    const { lanes } = fn.target;
    const inVectors = fn.let(i32.and(columns, -lanes), 'inVectors');
    fn.for(0, count, 1, (place) => {
      const given = loadInteger(formats.indices, offsetBy(indices, place, widthOf(formats.indices)));
      const start = i32.mul(checkedIndex(fn, given, check), rowLength);
      const row = fn.let(offsetBy(output, start, widthOf(formats.output)), 'row');
      const update = (column: Int, width: number): void => {
        const target = fn.let(offsetBy(row, column, widthOf(formats.output)), 'target');
        let value = loadLanes(fn, formats.updates, width, offsetBy(updates, column, widthOf(formats.updates)), 'next');
        if (operation !== 'replace') {
          const combined = call(combiningInstructions[operation], operand(0, value.type), operand(1, value.type));
          value = emitExpression(fn, combined, [loadLanes(fn, formats.output, width, target, 'next'), value], width);
        }
        storeLanes(fn, formats.output, value, target, 'next');
      };
      // A last vector that overlapped the one before would add some updates twice.
      fn.forAny(0, inVectors, lanes, (column) => update(column, lanes));
      fn.forAny(inVectors, columns, 1, (column) => update(column, 1));
      fn.advance(updates, i32.mul(rowLength, widthOf(formats.updates)));
    });
  },
);
