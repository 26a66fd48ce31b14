// Follows shapes through a graph as formulas of its inputs' sizes. Planning never sees a formula: this only serves the
// passes, which can then drop the exporters' arithmetic on shapes and check what a pattern assumes.
import { type Graph, type GraphNode, type Ref, subgraphsOf } from '../graph.ts';
import type { Formula } from './formula.ts';
import { holdsSizes, inferShapes, type KnownShape, numbersOf } from './rules.ts';
import { inferValues } from './values.ts';

/** Larger numbers stand for "to the end", and are no sizes. */
const LARGEST_VALUE = 2 ** 31 - 1;

export class ShapeAnalysis {
  readonly #shapes = new Map<Ref, KnownShape>();
  readonly #values = new Map<Ref, readonly Formula[]>();
  #axisCount = 0;

  /** Only what runs check of the model's inputs counts. Two open sizes may differ, whatever the file calls them. */
  constructor({ inputs }: Graph) {
    for (const { ref, shape, resizable, takesAnyRank, isOptional } of inputs) {
      if (shape && !takesAnyRank && !isOptional)
        this.setShape(
          ref,
          shape.map((size) => (size === null || resizable ? undefined : size)),
        );
    }
  }

  shapeOf(ref: Ref | undefined): KnownShape | undefined {
    return ref && (ref.constant?.shape ?? this.#shapes.get(ref));
  }

  /** The elements of a short vector or a scalar of integers. */
  valuesOf(ref: Ref | undefined): readonly Formula[] | undefined {
    if (!ref?.constant) return ref && this.#values.get(ref);
    const numbers = isTracked(ref, ref.constant.shape) ? numbersOf(ref) : undefined;
    return numbers?.every((value) => Math.abs(value) <= LARGEST_VALUE) ? numbers : undefined;
  }

  /** Learns what it can of a node's results. Nodes come in the order of the graph. */
  visit(node: GraphNode): void {
    const { inputs, outputs } = node;
    const operands = {
      refs: inputs,
      shapes: inputs.map((ref) => this.shapeOf(ref)),
      values: inputs.map((ref) => this.valuesOf(ref)),
    };
    const shapes = inferShapes(node, operands);
    outputs.forEach((ref, index) => {
      if (shapes[index]) this.setShape(ref, shapes[index]);
    });
    const shape = this.shapeOf(outputs[0]);
    const values = shape && isTracked(outputs[0], shape) ? inferValues(node, operands) : undefined;
    if (values && values.length === (shape?.[0] ?? 1)) this.#values.set(outputs[0], values);
  }

  /** For an `if` whose branches have been visited. Only numbers carry over: a formula may speak of a tensor inside one. */
  visitBranches(node: GraphNode): void {
    const branches = subgraphsOf(node);
    node.outputs.forEach((ref, index) => {
      const [a, b] = branches.map(({ outputs }) => this.shapeOf(outputs[index].ref));
      if (a && a.length === b?.length)
        this.setShape(
          ref,
          a.map((size, axis) => (typeof size === 'number' && size === b[axis] ? size : undefined)),
        );
    });
  }

  /** A size that is not known otherwise is known as that of this tensor's axis. */
  setShape(ref: Ref, shape: readonly (Formula | undefined)[]): void {
    this.#shapes.set(
      ref,
      shape.map((size, axis) => size ?? { key: `$${this.#axisCount++}`, ref, axis }),
    );
  }
}

function isTracked({ dtype }: Ref, shape: KnownShape): boolean {
  return shape.length <= 1 && (holdsSizes(dtype) || dtype === 'bool');
}
