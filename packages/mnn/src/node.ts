// What an operator's translator sees of the file and of the graph under construction.
import type { GraphBuilder, Operand, OperatorName, Ref } from '@tensel/graph';
import { type AttributeArgument, type Decode, NodeBuilder, type Reading } from '@tensel/graph/internal';
import type { Table } from '@tensel/graph/internal/flatbuffers';
import { formatShape, invalidModel, sizeOf } from '@tensel/ops/internal';
import { type Op, type OpList, parametersOf, type StoredSubgraph } from './net.ts';
import { rankAfter, rankOf, withRank } from './ranks.ts';
import { Axis, Blob, Description, Operator, Tag } from './slots.ts';
import { type Layout, layoutIn } from './types.ts';
import type { WeightStore } from './weight-store.ts';

/** MNN tags each tensor with a layout, and several operators read the tag. NC4HW4 data lies as NCHW here. */
export interface TaggedRef {
  readonly ref: Ref;
  readonly layout: Layout;
  /** In a model that is quantised throughout: the int8 grid that the tensor is meant to lie on. */
  readonly grid?: Table;
  /** Whether its values have been rounded to that grid. */
  readonly isOnGrid?: boolean;
}

/** A bare ref takes the tag of the first input. */
export type TranslatedRef = Ref | TaggedRef;
/** Inputs that the operator lacks are `undefined`, whatever their type says. */
export type Translator = (node: Node, ...inputs: Ref[]) => TranslatedRef | TranslatedRef[];
export type Translators = Record<string, Translator>;

export interface Scope {
  readonly builder: GraphBuilder;
  readonly list: OpList;
  /** All that earlier operators gave. */
  readonly tensors: Map<number, TaggedRef | undefined>;
}

/** A tensor that is cut into the elements of a tensor array. */
export interface Split {
  readonly x: Ref;
  readonly axis: number;
  /** Those of all parts, or a scalar for all but a shorter last one. */
  readonly sizes: Ref;
}

/** What a translator may ask of the walk over the whole file. */
export interface TranslationContext extends Pick<Reading, 'defer'> {
  readonly store: WeightStore;
  /** Whether all tensors have a described shape. */
  readonly isStatic: boolean;
  readonly isFromOnnx: boolean;
  /** By the array's flow. Parts that differ in size have no stack, so what can do without one reads the tensor itself. */
  readonly splits: Map<Ref, Split>;
  subgraph(name: string): StoredSubgraph;
  /** Adds the operators of a subgraph to a graph, and returns all the subgraph's outputs. */
  inline(builder: GraphBuilder, list: StoredSubgraph, inputs: readonly (TaggedRef | undefined)[]): TaggedRef[];
}

export class Node extends NodeBuilder {
  /** The tag of the first input. */
  readonly layout: Layout;
  readonly defaultLayout: Layout;
  /** What the file says of the first result. */
  readonly description: Table | undefined;

  constructor(
    readonly translation: TranslationContext,
    readonly scope: Scope,
    readonly op: Op,
    readonly inputs: readonly TaggedRef[],
  ) {
    super(scope.builder);
    this.defaultLayout = layoutIn(op.table, Operator.defaultLayout, 'NHWC');
    this.layout = inputs[0]?.layout ?? this.defaultLayout;
    this.description = scope.list.descriptions.get(op.outputs[0]);
  }

  optional(tag: Tag): Table | undefined {
    return parametersOf(this.op.table, tag);
  }

  parameters(tag: Tag): Table {
    return this.optional(tag) ?? invalidModel('its parameters are missing');
  }

  /** The axis that the parameters state, if they are of that common kind. */
  optionalAxis(): number | undefined {
    return this.optional(Tag.Axis)?.int(Axis.axis);
  }

  axis(): number {
    return this.parameters(Tag.Axis).int(Axis.axis);
  }

  /** In a static model, the first result's sizes after its batch and channels. */
  describedSizes(): number[] | undefined {
    return this.translation.isStatic ? this.description?.table(Description.blob)?.ints(Blob.dims)?.slice(2) : undefined;
  }

  override applyAll<Name extends OperatorName>(
    name: Name,
    operands: readonly Operand[],
    ...rest: AttributeArgument<Name>
  ): Ref[] {
    const rank = rankAfter(name, operands);
    return super.applyAll(name, operands, ...rest).map((ref) => withRank(ref, rank));
  }

  /** See `Reading.defer`. A failure names this node. */
  defer(length: number, decode: Decode): void {
    this.translation.defer(length, decode, this.builder.origin);
  }

  checkWeights(count: number, shape: number[]): void {
    if (count === 0) invalidModel('its weights are missing, as in a file that is stripped for benchmarks');
    if (count !== sizeOf(shape) || !shape.every(Number.isInteger)) {
      invalidModel(`its ${count} weights do not fill the shape ${formatShape(shape)}`);
    }
  }

  floats(data: Float32Array = new Float32Array(), shape: number[] = [data.length]): Ref {
    this.checkWeights(data.length, shape);
    return this.builder.constant({ dtype: 'float32', shape, data });
  }

  /** The floats that int8 levels stand for. */
  dequantized(levels: Ref, scale: number, zeroPoint: number): Ref {
    return this.apply('dequantize', [levels, ...this.#gridOf(scale, zeroPoint)], { axis: 1 });
  }

  /** Halves round to even, unlike in MNN. Scaled sums of products hardly ever land on one. */
  quantized(x: Ref, scale: number, zeroPoint: number): Ref {
    return this.apply('quantize', [x, ...this.#gridOf(scale, zeroPoint)], { axis: 1, dtype: 'int8' });
  }

  #gridOf(scale: number, zeroPoint: number): Ref[] {
    const zero = this.builder.constant({ dtype: 'int8', shape: [], data: Int8Array.of(zeroPoint) });
    return [this.floats(Float32Array.of(scale), []), zero];
  }

  /** Gives the first `count` axes these sizes, and keeps the others. */
  reshapeLeading(x: Ref, count: number, sizes: Operand): Ref {
    return this.reshape(x, this.apply('concat', [sizes, this.apply('shape', [x], { start: count })], { axis: 0 }));
  }

  moveChannels(x: Ref, to: 'first' | 'last'): Ref {
    return this.apply('moveChannels', [x], { to });
  }

  /** Does `work` on the first input, or one with its tag, with the channels on axis 1. */
  channelsFirst(x: Ref, work: (x: Ref) => Ref): Ref {
    return this.layout === 'NHWC' ? this.moveChannels(work(this.moveChannels(x, 'first')), 'last') : work(x);
  }

  /** The same, with the channels on the last axis, where a vector broadcasts along them. */
  channelsLast(x: Ref, work: (x: Ref) => Ref): Ref {
    return this.layout === 'NHWC' ? work(x) : this.moveChannels(work(this.moveChannels(x, 'last')), 'first');
  }

  /** The same, as `[batch, channels, height, width]`: MNN takes the axes that a tensor lacks to have size 1. */
  onPlanes(x: Ref, work: (x: Ref) => Ref): Ref {
    return this.channelsFirst(x, (planes) => {
      if (rankOf(x) === 4) return work(planes);
      return withRank(this.fitRank(work(withRank(this.fitRank(planes, [4]), 4)), this.rank(x)), rankOf(x));
    });
  }
}
