// Operators that draw random numbers.
import type { Operand, Ref } from '@tensel/graph';
import type { NodeBuilder } from '@tensel/graph/internal';
import { invalidModel } from '@tensel/ops/internal';
import type { Conversion, Conversions, OnnxNode } from '../node.ts';
import { startInner } from './control.ts';

const random =
  (distribution: 'uniform' | 'normal'): Conversion =>
  (node, [like]) => {
    const shape = like ? node.shape(like) : (node.numbers('shape') ?? []);
    const drawn = node.apply('random', [shape], { distribution, seed: node.optionalNumber('seed') });
    const shift = node.number(distribution === 'normal' ? 'mean' : 'low', 0);
    const scale = distribution === 'normal' ? node.number('scale', 1) : node.number('high', 1) - shift;
    return node.cast(node.affine(drawn, scale, shift), node.dtype('dtype', like?.dtype ?? 'float32'));
  };

/** Floats from 0 up to but excluding 1. */
function draw(node: OnnxNode, shape: Operand, target: NodeBuilder = node): Ref {
  return target.apply('random', [shape], { distribution: 'uniform', seed: node.optionalNumber('seed') });
}

/** Only a run in training mode draws numbers. */
function dropout(node: OnnxNode, [x, given, training]: Ref[]): Ref[] {
  node.attribute('ratio');
  node.attribute('seed');
  const keepAll = (target: NodeBuilder): Ref[] => [
    x,
    target.filled(1, node.opset < 10 ? x.dtype : 'bool', target.shape(x)),
  ];
  const isZero = (value: Ref | undefined): boolean => Number(value?.constant?.data[0]) === 0;
  if (!training || isZero(training) || isZero(given)) return keepAll(node);
  const dropSome = (target: NodeBuilder): Ref[] => {
    const ratio = given ? target.reshape(target.cast(given, 'float32'), []) : node.floats([0.5], []);
    const isKept = target.greaterEqual(draw(node, target.shape(x), target), ratio);
    return [target.where(isKept, target.div(x, target.cast(target.sub(1, ratio), x.dtype)), 0), isKept];
  };
  const [whenTrue, whenFalse] = [dropSome, keepAll].map((side) => {
    const [inner] = startInner(node, []);
    return inner.builder.build(Object.entries(side(inner).slice(0, node.isUsed(1) ? 2 : 1)));
  });
  return node.applyAll('if', [training], { whenTrue, whenFalse });
}

export const randomConversions: Conversions = {
  Bernoulli: (node, [chances]) =>
    node.cast(
      node.less(draw(node, node.shape(chances)), node.cast(chances, 'float32')),
      node.dtype('dtype', chances.dtype),
    ),
  Dropout: dropout,
  /** Each sample is the first class whose running sum of chances passes a drawn number. */
  Multinomial(node, [logits]) {
    const count = node.number('sample_size', 1);
    if (count < 1) invalidModel(`the attribute sample_size is ${count}`);
    const chances = node.apply('softmax', [node.cast(logits, 'float32')], { axis: 1 });
    const sums = node.unsqueeze(node.apply('scan', [chances, [1]], { operation: 'sum' }), [1]);
    const shape = node.apply('concat', [node.apply('shape', [logits], { end: 1 }), [count, 1]], { axis: 0 });
    const bounds = node.mul(draw(node, shape), node.reduce(sums, [2], 'max', true));
    return node.apply('argMax', [node.greater(sums, bounds)], { axis: 2, dtype: node.dtype('dtype', 'int32') });
  },
  RandomNormal: random('normal'),
  RandomNormalLike: random('normal'),
  RandomUniform: random('uniform'),
  RandomUniformLike: random('uniform'),
};
