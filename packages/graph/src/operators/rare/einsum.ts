// Einstein summation as transposes, sums and matrix products.

import { broadcastShapes, formatShape, indicesTo, invalidInput, quote, sizeOf } from '@tensel/ops/internal';
import type { Lowering, TensorView } from '../../plan/lowering.ts';
import { expand } from '../layout.ts';
import { matmul } from '../matmul.ts';
import type { Implementations } from '../operator.ts';
import { reduce } from '../reduction.ts';
import type { einsumSignatures } from './signatures/einsum.ts';

/** A tensor and the label of each of its axes. The axes of an ellipsis are labelled by their distance from its end. */
interface Term {
  value: TensorView;
  labels: string[];
}

function labelsOf(text: string, ellipsisRank: number): string[] {
  const ellipsis = indicesTo(ellipsisRank).map((axis) => `.${ellipsisRank - axis}`);
  return (text.match(/\.\.\.|./g) ?? []).flatMap((label) => (label === '...' ? ellipsis : [label]));
}

/** The axes in the order of `wanted`. A label that stands twice walks the diagonal; one that is absent gets size 1. */
function arrange({ value, labels }: Term, wanted: readonly string[]): TensorView {
  const shape = wanted.map((label) => value.shape[labels.indexOf(label)] ?? 1);
  const strides = wanted.map((label) =>
    value.strides.reduce((sum, stride, axis) => sum + (labels[axis] === label ? stride : 0), 0),
  );
  return { ...value, shape, strides };
}

/** Sums over the labels that are not `needed`. */
function keep(plan: Lowering, term: Term, needed: readonly string[]): Term {
  const distinct = [...new Set(term.labels)];
  const summed = indicesTo(distinct.length).filter((axis) => !needed.includes(distinct[axis]));
  const value = reduce(plan, arrange(term, distinct), summed, 'sum');
  const labels = distinct.filter((label) => needed.includes(label));
  return { value: arrange({ value, labels: distinct }, labels), labels };
}

function contract(plan: Lowering, left: Term, right: Term, needed: readonly string[]): Term {
  const a = keep(plan, left, [...needed, ...right.labels]);
  const b = keep(plan, right, [...needed, ...left.labels]);
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const [batch, inner] = [true, false].map((stays) => shared.filter((label) => needed.includes(label) === stays));
  const [rows, columns] = [a, b].map(({ labels }) => labels.filter((label) => !shared.includes(label)));
  const labels = [...batch, ...rows, ...columns];
  if (inner.length === 0) return { value: plan.map('mul', arrange(a, labels), arrange(b, labels)), labels };
  const sizesOf = (group: string[]): number[] => broadcastShapes([a, b].map((term) => arrange(term, group).shape));
  const asMatrices = (term: Term, first: string[], second: string[]): TensorView => {
    const leading = arrange(term, batch).shape;
    const whole = expand(arrange(term, [...batch, ...first, ...second]), [
      ...leading,
      ...sizesOf([...first, ...second]),
    ]);
    return plan.reshape(whole, [...leading, sizeOf(sizesOf(first)), sizeOf(sizesOf(second))]);
  };
  const product = matmul(plan, asMatrices(a, rows, inner), asMatrices(b, inner, columns));
  return { value: plan.reshape(product, sizesOf(labels)), labels };
}

function einsum(plan: Lowering, inputs: TensorView[], { equation }: { equation: string }): TensorView {
  const [given, result] = equation.replaceAll(' ', '').split('->');
  const texts = given.split(',');
  const misfit = (): never =>
    invalidInput(`${quote(equation)} does not fit shapes ${inputs.map(({ shape }) => formatShape(shape)).join(', ')}`);
  if (texts.length !== inputs.length) misfit();
  const ellipsisRanks = inputs.map(({ shape }, index) => shape.length - labelsOf(texts[index], 0).length);
  const terms = inputs.map((value, index): Term => {
    const labels = labelsOf(texts[index], ellipsisRanks[index]);
    const isSquare = labels.every((label, axis) => value.shape[axis] === value.shape[labels.indexOf(label)]);
    return labels.length === value.shape.length && isSquare ? { value, labels } : misfit();
  });
  const all = terms.flatMap(({ labels }) => labels);
  const single = labelsOf(given, 0).filter((label) => label !== ',' && all.indexOf(label) === all.lastIndexOf(label));
  const wanted = labelsOf(result ?? `...${single.sort().join('')}`, Math.max(...ellipsisRanks));
  if (new Set(wanted).size < wanted.length || !wanted.every((label) => all.includes(label))) misfit();
  const product = terms.reduce((sofar, term, index) =>
    contract(plan, sofar, term, [...wanted, ...terms.slice(index + 1).flatMap(({ labels }) => labels)]),
  );
  return arrange(keep(plan, product, wanted), wanted);
}

export const einsumOperators: Implementations<typeof einsumSignatures> = {
  einsum: { lower: einsum },
};
