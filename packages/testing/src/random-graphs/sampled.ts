// The generator evaluates each node as it adds it, so it knows every shape and value without a model of the operators.
import type { Estimate } from './error-bounds.ts';
import type { Variable } from './program.ts';

/** A variable with its value for each set of inputs. In a loop's body, that is its value in the first iteration. */
export interface Sampled extends Variable {
  readonly samples: readonly Estimate[];
}

export const shapesOf = ({ samples }: Sampled): number[][] => samples.map(({ tensor }) => tensor.shape);

export const rankOf = (x: Sampled): number => shapesOf(x)[0].length;

export const axesOf = (x: Sampled): number[] => [...shapesOf(x)[0].keys()];

export const leastSize = (x: Sampled, axis: number): number =>
  Math.min(...shapesOf(x).map((shape) => shape.at(axis) as number));

export const mostElements = ({ samples }: Sampled): number =>
  Math.max(...samples.map(({ tensor }) => tensor.data.length));

export const isNeverEmpty = ({ samples }: Sampled): boolean => samples.every(({ tensor }) => tensor.data.length > 0);

export const isExact = ({ samples }: Sampled): boolean => samples.every(({ error }) => error === 0);

/** An axis's size, if all samples agree on it. */
export function fixedSize(x: Sampled, axis: number): number | undefined {
  const [size, ...others] = shapesOf(x).map((shape) => shape.at(axis));
  return others.every((other) => other === size) ? size : undefined;
}

/** Whether the two have the same shape in every sample, perhaps apart from one axis. */
export function haveSameShapes(a: Sampled, b: Sampled, exceptAxis?: number): boolean {
  const print = (x: Sampled): string =>
    JSON.stringify(shapesOf(x).map((shape) => shape.map((size, axis) => (axis === exceptAxis ? 0 : size))));
  return print(a) === print(b);
}
