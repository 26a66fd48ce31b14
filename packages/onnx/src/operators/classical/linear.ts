import type { Conversions } from '../../node.ts';
import { classesOf, labelAt } from './labels.ts';
import { checkLength, constantOf, matrixOf, numbersOf } from './lists.ts';
import { asRows, bestColumn, dots, exceeds, transformed, transformOf, withFirstClass } from './scores.ts';

export const linearConversions: Conversions = {
  LinearClassifier(node, [x]) {
    // It says how the model was trained, and `post_transform` what follows from that.
    node.attribute('multi_class');
    const classes = classesOf(node, 'classlabels_ints');
    const transform = transformOf(node);
    const intercepts = numbersOf(node, 'intercepts');
    checkLength('intercepts', intercepts, classes.length, 0, classes.length === 2 ? 1 : 0);
    const width = intercepts.length || classes.length;
    const sums = dots(node, asRows(node, x), matrixOf(node, 'coefficients', width));
    const scores = intercepts.length > 0 ? node.add(sums, constantOf(node, 'float32', intercepts)) : sums;
    return width < classes.length
      ? [labelAt(node, exceeds(node, scores, 0), classes), withFirstClass(node, scores, true, transform)]
      : [labelAt(node, bestColumn(node, scores), classes), transformed(node, scores, width, transform)];
  },
  LinearRegressor(node, [x]) {
    const width = node.number('targets', 1);
    const sums = dots(node, asRows(node, x), matrixOf(node, 'coefficients', width));
    const intercepts = numbersOf(node, 'intercepts');
    checkLength('intercepts', intercepts, width, 0);
    const scores = intercepts.length > 0 ? node.add(sums, constantOf(node, 'float32', intercepts)) : sums;
    return transformed(node, scores, width, transformOf(node));
  },
};
