import type { Origin } from '@tensel/ir/internal';
import type { GraphNode, Ref } from '../graph.ts';
import type { OperatorName } from '../operators/table.ts';
import type { ShapeAnalysis } from '../shapes/analysis.ts';
import type { Captures, MakerOf, Pattern } from './match.ts';

/** A pattern that was fused, or that nearly was. */
export interface Finding {
  readonly pattern: string;
  readonly origin: Origin;
  /** Why it was not fused. */
  readonly reason?: string;
}

/** One match, and the means to write the nodes that take its place. */
export class Site {
  /** The nodes that take the place of the root. */
  readonly nodes: GraphNode[] = [];
  /** Other nodes that change with it. Each keeps its results. */
  readonly replacements = new Map<GraphNode, GraphNode>();
  origin: Origin;

  constructor(
    readonly root: GraphNode,
    readonly analysis: ShapeAnalysis,
    readonly makerOf: MakerOf,
    /** Whether more than one node needs a tensor's values, or it is an output. */
    readonly isShared: (ref: Ref) => boolean,
    readonly isUsed: (ref: Ref) => boolean,
  ) {
    this.origin = root.origin;
  }

  /** The node that makes a tensor, if it is this operator. */
  madeBy(ref: Ref | undefined, operator: string): GraphNode | undefined {
    const maker = this.makerOf(ref);
    return maker?.operator === operator ? maker : undefined;
  }

  /** Adds a node with one result, which by default has its first input's dtype. */
  emit(
    operator: string,
    inputs: GraphNode['inputs'],
    attributes: object = {},
    result: Ref = { dtype: (inputs[0] as Ref).dtype },
  ): Ref {
    const node = { operator, inputs, outputs: [result], attributes: { ...attributes }, origin: this.origin };
    this.nodes.push(node);
    this.analysis.visit(node);
    return result;
  }
}

export interface Fusion {
  readonly name: string;
  /** The operators that the last node of a match may have. */
  readonly roots: readonly OperatorName[];
  /** The form alone. What else has to hold is for `rewrite` to check, so that a near match can be explained. */
  readonly pattern: Pattern;
  /** Gives the tensor that takes the place of the root's first result, or the reason why it cannot. */
  rewrite(captures: Captures, site: Site): Ref | string;
}
