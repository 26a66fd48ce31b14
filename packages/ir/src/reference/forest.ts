import { FOREST_STARTS, type ForestStep } from '../step.ts';
import { type Arrays, elementsOf, type Floats } from './arrays.ts';
import { combiner } from './reductions.ts';

export function runForest({ inputs, output, operation }: ForestStep, arrays: Arrays): void {
  const [rows, width] = output.shape;
  const [features, roots, branches, thresholds, columns, weights] = inputs.map((view) =>
    elementsOf<Floats | Int32Array>(view, arrays),
  );
  const scores = elementsOf<Floats>(output, arrays).fill(FOREST_STARTS[operation]);
  const combine = combiner(operation, output.storage.type);
  for (let row = 0; row < rows; row++) {
    for (let node of roots) {
      while (node >= 0) {
        const value = features[row * inputs[0].shape[1] + branches[4 * node]];
        node = branches[4 * node + (value <= thresholds[node] ? 1 : value > thresholds[node] ? 2 : 3)];
      }
      for (let vote = ~node, column = 0; column >= 0; vote++) {
        column = columns[vote];
        const place = row * width + Math.max(column, ~column);
        scores[place] = combine(scores[place], weights[vote]) as number;
      }
    }
  }
}
