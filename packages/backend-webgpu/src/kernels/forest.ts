import { FOREST_STARTS, type ForestStep } from '@tensel/ir/internal';
import { checkIterations, denseReader } from './indexing.ts';
import type { Kernel, StepDispatch } from './kernel.ts';

const COMBINED = {
  sum: 'score + weight',
  min: 'select(score, weight, orderOf(weight) < orderOf(score))',
  max: 'select(score, weight, orderOf(weight) > orderOf(score))',
};

/** A thread takes one row through all the trees. */
export function forestKernel(kernel: Kernel, { inputs, output, operation, visits }: ForestStep): StepDispatch[] {
  const [rows, width] = output.shape;
  const [trees] = inputs[1].shape;
  checkIterations(kernel, visits + trees + width);
  const [feature, root, branch, threshold, column, weight] = inputs.map((view) => denseReader(kernel, view));
  const { read, write } = kernel.access(output.storage);
  const body = `
    ${kernel.ints({ trees, width, featureCount: inputs[0].shape[1] })}
    let scores = ${kernel.int(output.offset)} + thread * width;
    for (var place = scores; place < scores + width; place++) {
      ${write('place', kernel.float(FOREST_STARTS[operation]))}
    }
    for (var tree = 0; tree < trees; tree++) {
      var node = ${root('tree')};
      while (node >= 0) {
        let value = ${feature(`thread * featureCount + ${branch('4 * node')}`)};
        let way = 1 + i32(orderOf(value) > orderOf(${threshold('node')})) + i32(isNaN(value));
        node = ${branch('4 * node + way')};
      }
      var column = 0;
      for (var vote = ~node; column >= 0; vote++) {
        column = ${column('vote')};
        let place = scores + max(column, ~column);
        let score = ${read('place')};
        let weight = ${weight('vote')};
        ${write('place', COMBINED[operation])}
      }
    }`;
  return [kernel.forEach(rows, body)];
}
