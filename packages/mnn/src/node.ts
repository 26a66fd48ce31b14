// What an operator's translator sees of the file and of the graph under construction.
import type { AttributesOf, GraphBuilder, Operand, OperatorName, Ref } from '@tensel/graph';
import { type DType, elementwiseRows, formatShape, invalidModel, sizeOf, unsupported } from '@tensel/ops/internal';
import type { DataType, Layout, ParameterName, ParametersOf, TensorDescription } from './parameters.ts';
import type { Op } from './schema.ts';
import type { Descriptions } from './tensor-list.ts';
import type { Translation } from './translation.ts';

/** MNN tags each tensor with a layout, and several operators read the tag. NC4HW4 data lies as NCHW here. */
export interface Tagged {
  readonly ref: Ref;
  readonly layout: Layout;
  /** In a model that is quantised throughout: the int8 grid that the tensor is meant to lie on. */
  readonly grid?: TensorDescription['quantInfo'];
  /** Whether its values have been rounded to that grid. */
  readonly isOnGrid?: boolean;
}

/** A bare ref takes the tag of the first input. */
export type Result = Ref | Tagged;
export type Translator = (node: Node, ...inputs: Ref[]) => Result | Result[];

// biome-ignore format: a plain list
const DTYPES: Partial<Record<DataType, DType>> = {
  float: 'float32', double: 'float32', half: 'float32', bfloat16: 'float32',
  int32: 'int32', qint32: 'int32', int64: 'int32', bool: 'int32',
  int8: 'int8', qint8: 'int8', uint8: 'uint8', quint8: 'uint8',
  int16: 'int16', qint16: 'int16', uint16: 'uint16', quint16: 'uint16',
};

/** The type that MNN computes a stored type in. */
export function dtypeOf(type: DataType): DType {
  return DTYPES[type] ?? unsupported(`the data type ${type}`);
}

// biome-ignore format: a plain list
const KEEPING_RANK: ReadonlySet<OperatorName> = new Set<OperatorName>([
  'averagePool', 'batchNorm', 'cast', 'clampedPool', 'concat', 'conv', 'convTranspose', 'convTransposeTo', 'cut',
  'depthToSpace', 'globalPool', 'interpolate', 'layerNorm', 'maxPool', 'moveAxis', 'moveChannels', 'pad', 'slice',
  'sliceBySize', 'softmax', 'spaceToDepth', 'tile', 'transpose',
]);

const ranks = new WeakMap<Ref, number>();

/** NaN where it takes shapes to tell. */
export function rankOf(operand: Operand): number {
  if (typeof operand !== 'object') return 0;
  return 'dtype' in operand ? (operand.constant?.shape.length ?? ranks.get(operand) ?? Number.NaN) : 1;
}

export function withRank(ref: Ref, rank: number): Ref {
  ranks.set(ref, rank);
  return ref;
}

function lengthOf(list: Operand): number {
  if (typeof list !== 'object') return Number.NaN;
  return 'dtype' in list ? (list.constant?.data.length ?? Number.NaN) : list.length;
}

function rankAfter(name: OperatorName, operands: readonly Operand[]): number {
  const [first, second] = operands;
  if (Object.hasOwn(elementwiseRows, name)) return Math.max(...operands.map(rankOf));
  if (KEEPING_RANK.has(name)) return rankOf(first);
  const byName: Partial<Record<OperatorName, number>> = {
    gather: rankOf(first) + rankOf(second) - 1,
    rank: 0,
    reshape: lengthOf(second),
    shape: 1,
    size: 0,
    squeeze: rankOf(first) - lengthOf(second),
    unsqueeze: rankOf(first) + lengthOf(second),
  };
  return byName[name] ?? Number.NaN;
}

type Attributes<Name extends OperatorName> =
  object extends AttributesOf<Name> ? [attributes?: AttributesOf<Name>] : [attributes: AttributesOf<Name>];

export class Node {
  /** The tag of the first input. */
  readonly layout: Layout;
  readonly outputCount: number;
  /** What the file says of the first result. */
  readonly description: TensorDescription | undefined;

  constructor(
    readonly translation: Translation,
    readonly builder: GraphBuilder,
    readonly op: Op,
    readonly inputs: readonly Tagged[],
    readonly descriptions: Descriptions,
    /** All that earlier operators gave. */
    readonly tensors: ReadonlyMap<number, Tagged | undefined>,
  ) {
    this.layout = inputs[0]?.layout ?? op.defaultLayout;
    this.description = descriptions.get(op.outputIndexes?.[0] ?? -1);
    this.outputCount = op.outputIndexes?.length ?? 0;
  }

  parameters<Name extends ParameterName>(name: Name): ParametersOf<Name> {
    return this.op.main[name] ?? invalidModel(`its parameters (${name}) are missing`);
  }

  apply<Name extends OperatorName>(name: Name, operands: readonly Operand[], ...rest: Attributes<Name>): Ref {
    return this.applyAll(name, operands, ...rest)[0];
  }

  applyAll<Name extends OperatorName>(name: Name, operands: readonly Operand[], ...rest: Attributes<Name>): Ref[] {
    const rank = rankAfter(name, operands);
    return this.builder.applyAll(name, operands, ...rest).map((ref) => withRank(ref, rank));
  }

  cast(x: Ref, to: DType): Ref {
    return x.dtype === to ? x : this.apply('cast', [x], { to });
  }

  floats(data: Float32Array | undefined, shape: number[] = [data?.length ?? 0]): Ref {
    if (!data?.length) invalidModel('its weights are missing, as in a file that is stripped for benchmarks');
    if (data.length !== sizeOf(shape) || !shape.every(Number.isInteger)) {
      invalidModel(`its ${data.length} weights do not fill the shape ${formatShape(shape)}`);
    }
    return this.builder.constant({ dtype: 'float32', shape, data });
  }

  /** Does `work` on the first input, or one with its tag, with the channels on axis 1. */
  channelsFirst(x: Ref, work: (x: Ref) => Ref): Ref {
    if (this.layout !== 'NHWC') return work(x);
    return this.apply('moveChannels', [work(this.apply('moveChannels', [x], { to: 'first' }))], { to: 'last' });
  }

  /** The same, with the channels on the last axis, where a vector broadcasts along them. */
  channelsLast(x: Ref, work: (x: Ref) => Ref): Ref {
    if (this.layout === 'NHWC') return work(x);
    return this.apply('moveChannels', [work(this.apply('moveChannels', [x], { to: 'last' }))], { to: 'first' });
  }

  /** The same, as `[batch, channels, height, width]`: MNN takes the axes that a tensor lacks to have size 1. */
  onPlanes(x: Ref, work: (x: Ref) => Ref): Ref {
    return this.channelsFirst(x, (planes) => {
      if (rankOf(x) === 4) return work(planes);
      const result = work(withRank(this.apply('fitRank', [planes, [4]]), 4));
      return withRank(this.apply('fitRank', [result, this.apply('rank', [x])]), rankOf(x));
    });
  }
}
