// What a translator sees of one operator. Quantised operators are float ones between `dequantize` and `quantize`, which
// the graph's passes turn into steps on bytes.
import type { GraphBuilder, Operand, Ref } from '@tensel/graph';
import { NodeBuilder } from '@tensel/graph/internal';
import { choose, rootOf, type Table } from '@tensel/graph/internal/flatbuffers';
import {
  type DType,
  invalidModel,
  isFloat,
  MAX_RANK,
  type Scalar,
  sizeOf,
  unsupported,
  wideTensor,
} from '@tensel/ops/internal';
import { declaredShape, type Op, type StoredSubgraph, type StoredTensor, type TfliteFile } from './file.ts';
import { dequantize, type Grid, quantize } from './quantization.ts';
import { Operator } from './slots.ts';
import { dtypeOf } from './types.ts';
import type { Value } from './value.ts';
import type { Variables } from './variables.ts';

/** A bare ref holds real values, which are then rounded to the levels of its tensor. A value is taken as it is. */
export type Result = Ref | Value;
/** It is given the real values of the inputs. Those that are left out are `undefined`. */
export type Translator = (node: Node, ...inputs: Ref[]) => Result | readonly Result[];
export type Translators = Readonly<Record<string, Translator>>;

/** What an operator may ask of the walk that has come to it. */
export interface Context {
  readonly file: TfliteFile;
  readonly subgraph: StoredSubgraph;
  readonly variables: Variables;
  valueAt(tensor: number): Value;
  /** The operator that has given a tensor. */
  makerOf(tensor: number): Op | undefined;
  gridOf(tensor: StoredTensor, dtype: DType): Grid | undefined;
  /** Adds the operators of another subgraph to a builder, and gives its outputs. */
  inline(builder: GraphBuilder, subgraph: number, inputs: readonly Value[]): Value[];
}

/** A table without fields, in which every option has its default. */
const NO_OPTIONS = /* @__PURE__ */ rootOf(Uint8Array.of(8, 0, 0, 0, 4, 0, 4, 0, 4, 0, 0, 0));
/** Longer constants are data, not lists of sizes or axes. */
const LONGEST_LIST = 128;

const BOUNDS = { RELU_N1_TO_1: [-1, 1], RELU6: [0, 6] } as const;
const ACTIVATIONS = ['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH'] as const;
/** An element-wise operator, and the operands that follow its first. */
export type Activation = readonly ['relu' | 'tanh'] | readonly ['clip', number, number];

export class Node extends NodeBuilder {
  readonly options: Table;

  constructor(
    builder: GraphBuilder,
    readonly context: Context,
    readonly op: Op,
    readonly values: readonly (Value | undefined)[],
  ) {
    super(builder);
    this.options = op.table.table(Operator.options) ?? op.table.table(Operator.moreOptions) ?? NO_OPTIONS;
  }

  refuse(feature: string): never {
    unsupported(`${this.op.type} with ${feature}`);
  }

  value(input: number): Value {
    return this.values[input] ?? invalidModel(`input ${input} is missing`);
  }

  /** The inputs of an operator that takes any number, of which none may be left out. */
  allValues(): Value[] {
    return this.values.map((_, input) => this.value(input));
  }

  inputTensor(input: number): StoredTensor {
    return this.context.subgraph.tensors[this.op.inputs[input]] ?? invalidModel(`input ${input} is missing`);
  }

  outputTensor(output = 0): StoredTensor {
    return this.context.subgraph.tensors[this.op.outputs[output]] ?? invalidModel(`output ${output} is missing`);
  }

  outputType(output = 0): DType {
    return dtypeOf(this.outputTensor(output).type);
  }

  /** An input's size along an axis, where the file states it. */
  sizeAt(input: number, axis: number): number | undefined {
    return declaredShape(this.inputTensor(input))?.at(axis) ?? undefined;
  }

  /** For the few operators that cannot be spelt out without it. */
  rankOf(input: number): number {
    const shape = declaredShape(this.inputTensor(input)) ?? this.refuse('an input of unknown rank');
    return shape.length <= MAX_RANK ? shape.length : invalidModel(`input ${input} has ${shape.length} axes`);
  }

  /** The elements of a short constant. */
  numbers(ref: Ref | undefined): number[] | undefined {
    const constant = ref?.constant;
    if (!constant || sizeOf(constant.shape) > LONGEST_LIST) return undefined;
    return Array.from(constant.data as ArrayLike<Scalar>, Number);
  }

  /** An axis that the file gives as a tensor. */
  axisIn(ref: Ref): number {
    return this.numbers(ref)?.[0] ?? this.refuse('an axis that is computed');
  }

  real({ ref, grid }: Value): Ref {
    return grid ? dequantize(this, ref, grid) : ref;
  }

  /** The real values of an input, with its last axis second. */
  planes(input = 0): Ref {
    const { ref, grid, planes = this.moveAxis(ref, -1, 1) } = this.value(input);
    return this.real({ ref: planes, grid });
  }

  /** The real values of weights. They change their order while they are still halves or levels. */
  weights(input: number, order?: readonly number[]): Ref {
    const { compact, ...own } = this.value(input);
    let { ref, grid } = compact ?? own;
    // Old dynamic-range models call their signed weights uint8.
    if (!compact && grid && ref.dtype === 'uint8' && isFloat(this.outputType())) {
      [ref, grid] = [this.cast(ref, 'int8'), { ...grid, zeroPoints: undefined }];
    }
    if (order && grid?.blockSize) return this.transpose(this.real({ ref, grid }), order);
    if (order) [ref, grid] = [this.transpose(ref, order), grid && { ...grid, axis: order.indexOf(grid.axis) }];
    return grid ? this.real({ ref, grid }) : this.cast(ref, own.ref.dtype);
  }

  /** An integer bias counts in the units of the sums, whatever scale it states. */
  bias(input: number, data = 0, weights = 1): Ref | undefined {
    const bias = this.values[input];
    const [a, b] = [data, weights].map((index) => this.value(index).grid?.scales);
    if (!bias || isFloat(bias.ref.dtype) || !a || !b) return bias && this.real(bias);
    return this.mul(this.cast(bias.ref, 'float32'), this.mul(a, b));
  }

  /** The fused activation that an option names. */
  activation(slot: number): Activation | undefined {
    const name = choose(`${this.op.type} with activation`, this.options.byte(slot), ACTIVATIONS);
    if (name === 'NONE') return undefined;
    return name === 'RELU' ? ['relu'] : name === 'TANH' ? ['tanh'] : ['clip', ...BOUNDS[name]];
  }

  activate(x: Ref, slot: number): Ref {
    const [name, ...parameters] = this.activation(slot) ?? [];
    return name ? this.apply(name, [x, ...parameters]) : x;
  }

  /** Real values as an output's tensor holds them. */
  rounded(x: Ref, output = 0): Value {
    const dtype = this.outputType(output);
    const grid = this.context.gridOf(this.outputTensor(output), dtype);
    return { ref: grid ? quantize(this, x, grid, dtype) : this.cast(x, dtype), grid };
  }

  /** Elements that are an output's already, be they levels or not. */
  stored(ref: Ref, output = 0): Value {
    const grid = this.context.gridOf(this.outputTensor(output), ref.dtype);
    return { ref, grid };
  }

  /** The output, from real values with the channels second. */
  fromPlanes(x: Ref): Value {
    const { ref: planes, grid } = this.rounded(x);
    return { ref: this.moveAxis(planes, 1, -1), grid, planes };
  }

  /** Along the first axis. */
  join(...parts: Operand[]): Ref {
    return this.apply('concat', parts, { axis: 0 });
  }

  /** The elements at one index of an axis, without that axis. */
  pick(x: Ref, index: number, axis: number): Ref {
    return this.apply('gather', [x, this.scalar(index, 'int32')], { axis });
  }

  scalar(value: number, dtype: DType): Ref {
    return { dtype, constant: wideTensor(dtype, [], [value]) };
  }
}

/** Some operators copy levels as they are, whatever the scales say. They move both parts of complex numbers alike. */
export function moving(translate: (node: Node, ...inputs: Ref[]) => Ref | Ref[]): Translator {
  return (node) => {
    const apply = (partOf: (value: Value) => Ref): Ref[] =>
      [translate(node, ...node.values.map((value) => (value && partOf(value)) as Ref))].flat();
    const imaginary = node.values.some((value) => value?.imaginary)
      ? apply((value) => value.imaginary ?? value.ref)
      : [];
    return apply(({ ref }) => ref).map((ref, output) => ({
      ...node.stored(ref, output),
      imaginary: imaginary[output],
    }));
  };
}
