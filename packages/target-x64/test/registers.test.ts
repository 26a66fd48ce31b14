import { call, indicesTo, operand, select } from '@tensel/ops/internal';
import { describe, expect, test } from 'vitest';
import { blank, expectAsReference, filled } from '../../backend-cpu/test/compare.ts';
import { onBytes } from '../../backend-cpu/test/random-quantized.ts';
import { bareAndFused, conv, same, winogradConv } from '../../backend-cpu/test/random-steps.ts';
import { Assembler } from '../src/assembler.ts';
import { prepareFunction } from '../src/function.ts';
import { createX64Target } from '../src/internal.ts';
import { UNASSIGNED } from '../src/machine.ts';
import { kernelsOf } from './kernels.ts';
import { levels } from './levels.ts';

describe.each(levels.filter(({ hasVnni }) => !hasVnni))('on $name', (level) => {
  const target = createX64Target(level);

  test('more vectors, masks and addresses than there are registers give the right results', () => {
    const inputs = indicesTo(48).map(() => filled([3, 37]));
    const values = inputs.map((_, index) => call('mul', operand(index, 'f32'), index + 2));
    const tests = values.map((value, index) => call('less', value, values.at(index - 1)));
    const fold = (order) =>
      order.reduce(
        (sum, index) => select(tests[index], call('sub', values[index], sum), call('add', sum, index)),
        values[0],
      );
    const expression = call('add', fold(indicesTo(48)), fold(indicesTo(48).reverse()));
    return expectAsReference([{ kind: 'map', inputs, output: blank([3, 37]), expression }], null, target);
  });

  test('no loop of products spills, whatever the epilogue needs', async () => {
    const matmul = (rows, columns) => ({
      kind: 'matmul',
      inputs: [filled([1, 1, rows, 64]), filled([1, 1, 64, columns])],
      output: blank([rows, columns]),
    });
    const products = [16, 24, 48, 80, 96, 256].flatMap((columns) => [matmul(1, columns), matmul(49, columns)]);
    const windows = [3, 5, 7].map((side) => conv([1, 28, 28], 64, 1, 1, same(side, [28, 28])));
    const epilogue = { expression: call('erf', call('tanh', operand(0, 'f32'))), operands: [] };
    const steps = [...products, ...windows, winogradConv(), conv([1, 9, 9], 1, 3, 64, same(5, [9, 9]))];
    const fused = steps.map((step) => ({ ...step, epilogue }));
    const kernels = await kernelsOf(
      [...bareAndFused(steps), ...fused, ...products.map((step) => onBytes(step))],
      target,
    );

    const spilling = new Set();
    let productCount = 0;
    for (const kernel of kernels.filter(({ name }) => /^(gem|depthwise)/.test(name))) {
      const { instructions } = prepareFunction(kernel, level, new Assembler(4 * level.lanes));
      const deepest = Math.max(...instructions.map(({ loop }) => loop?.depth ?? 0));
      for (const instruction of instructions.filter(({ loop }) => loop?.depth === deepest)) {
        if (instruction.form?.name.startsWith('vfmadd')) productCount++;
        // A number that the loop only reads, such as the pace of its prefetching, may as well lie in memory.
        const vectors = instruction.reads.filter(({ kind, isConstant }) => kind === 'vector' && !isConstant);
        if ([...vectors, instruction.output].some((register) => register?.number === UNASSIGNED))
          spilling.add(kernel.name);
      }
    }
    expect(productCount).toBeGreaterThan(500);
    expect([...spilling]).toEqual([]);
  });
});
