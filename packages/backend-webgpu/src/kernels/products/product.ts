// Convolutions and matrix products in the one form that their kernels take.
import { type ConvStep, isOnBytes, type MatmulStep, type View, type Window } from '@tensel/ir/internal';
import { sameShape, sizeOf } from '@tensel/ops/internal';
import { type Kernel, quadsOf } from '../kernel.ts';
import { packWeights } from '../weights.ts';

/** For each batch `[p, q]`, rows of `left` times `right`, summed over the taps of a window if there is one. */
export interface Product {
  /** `[p, q, rows, depth]`. With a window, a row is a pixel of the input. */
  left: View;
  /** `[p, q, tapsY, tapsX, depth, columns]`. */
  right: View;
  isOnBytes: boolean;
  /** The terms of a sum within one tap. A term is a float, or a word of four bytes. */
  depth: number;
  /** Of the result, in each batch. */
  rows: number;
  /** How many rows and columns of the output lie between one batch and the next. */
  batchStep: [rows: number, columns: number];
  sliding?: { window: Window; input: View };
  /** Whether depth and columns are the same for every input size, so that the code may depend on them. */
  isFixed: boolean;
}

export type ProductStep = ConvStep | MatmulStep;

function termsOf(step: ProductStep, depth: number): Pick<Product, 'isOnBytes' | 'depth'> {
  return isOnBytes(step) ? { isOnBytes: true, depth: quadsOf(depth) } : { isOnBytes: false, depth };
}

function convProduct(step: ConvStep): Product {
  const { window, groups } = step;
  const [input, weights] = step.inputs;
  const [allColumns, tapsY, tapsX, depth] = weights.shape;
  const [columnStep, ...tapSteps] = weights.strides;
  const columns = allColumns / groups;
  const isPointwise =
    sizeOf([...window.size, ...window.stride]) === 1 &&
    sameShape(window.padding, [0, 0]) &&
    sameShape(window.outputSize, input.shape.slice(1, 3));
  return {
    left: {
      ...input,
      shape: [1, groups, sizeOf(input.shape.slice(0, 3)), depth],
      strides: [0, depth, input.shape[3], 1],
    },
    right: {
      ...weights,
      shape: [1, groups, tapsY, tapsX, depth, columns],
      strides: [0, columns * columnStep, ...tapSteps, columnStep],
    },
    ...termsOf(step, depth),
    rows: step.output.shape[0],
    batchStep: [0, columns],
    sliding: isPointwise ? undefined : { window, input },
    isFixed: true,
  };
}

export function productOf(step: ProductStep): Product {
  if (step.kind === 'conv') return convProduct(step);
  const [left, right] = step.inputs;
  const rows = left.shape[2];
  return {
    left,
    right: { ...right, shape: right.shape.toSpliced(2, 0, 1, 1), strides: right.strides.toSpliced(2, 0, 0, 0) },
    ...termsOf(step, left.shape[3]),
    rows,
    batchStep: [rows, 0],
    isFixed: right.storage.constant !== undefined,
  };
}

/** The terms and columns of a packed right factor. All kernels take this one layout, so a model holds its weights once. */
export function paddedMatrixOf({ right, depth, isFixed }: Product): [depth: number, columns: number] {
  return [depth < 4 && isFixed ? depth : 4 * quadsOf(depth), 4 * quadsOf(right.shape[5])];
}

/** For a right factor of constant floats that are not quantised. */
export function packRight(kernel: Kernel, product: Product): View {
  return packWeights(product.right, paddedMatrixOf(product), kernel.context.usesHalves);
}

/** Code for where the batch `p`, `q` of a factor starts. */
export function batchStart(kernel: Kernel, { offset, strides }: View): string {
  return `${kernel.int(offset)} + p * ${kernel.int(strides[0])} + q * ${kernel.int(strides[1])}`;
}
