// What the conversion of one ONNX operator works with.

import type { Graph, GraphBuilder, Ref, TensorInfo } from '@tensel/graph';
import { NodeBuilder, type Reading } from '@tensel/graph/internal';
import { type DType, invalidModel, quote, unsupported } from '@tensel/ops/internal';
import type { Attribute, StoredGraph, StoredNode } from './model.ts';
import type { Message } from './protobuf.ts';
import type { Scope, Surroundings } from './scope.ts';
import { isSequence } from './sequence.ts';
import { dtypeOf, type ExternalFiles, readTensor } from './tensors.ts';

/** Inputs that the node leaves out are `undefined`, whatever their type says; so may be outputs that nothing wants. */
export type Conversion = (node: OnnxNode, inputs: Ref[]) => Ref | (Ref | undefined)[];
export type Conversions = Record<string, Conversion>;

/** What a conversion may ask of the walk over the whole file. */
export interface ConversionContext extends Pick<Reading, 'count' | 'defer'> {
  /** External data, by the path that the model names. */
  readonly files: ExternalFiles;
  /** Adds the nodes of a subgraph or a function to a builder, and gives its outputs. */
  inline(graph: StoredGraph, inputs: readonly Ref[], around: Surroundings): Ref[];
}

interface SubgraphOutput {
  readonly ref: Ref;
  readonly shape: TensorInfo['shape'];
}

/** Attributes that change nothing in the results of inference, as Tensel computes them. */
const IDLE_ATTRIBUTES = /^(_.*|consumed_inputs|is_test|output_sequence|saturate|round_mode|stash_type)$/;

// Types of attributes, by their numbers in the format. Floats and integers serve alike.
const NUMBER = [1, 2];
const NUMBERS = [6, 7];
const STRING = [3];

export class OnnxNode extends NodeBuilder {
  readonly #read = new Set<string>();

  constructor(
    readonly stored: StoredNode,
    readonly opset: number,
    readonly converter: ConversionContext,
    readonly scope: Scope,
  ) {
    super(scope.builder);
  }

  attribute(name: string): Attribute | undefined {
    this.#read.add(name);
    return this.stored.attributes.get(name);
  }

  /** An attribute that the conversion has not looked at could change the result, so the model is refused. */
  checkAttributes(): void {
    for (const name of this.stored.attributes.keys()) {
      if (!this.#read.has(name) && !IDLE_ATTRIBUTES.test(name)) this.refuse(`the attribute ${name}`);
    }
  }

  /** Whether anything needs one of the outputs at these places. A file may name outputs that nothing reads. */
  isUsed(...places: number[]): boolean {
    return places.some((place) => this.scope.used.has(this.stored.outputs[place]));
  }

  refuse(feature: string): never {
    unsupported(`${this.stored.operator} with ${feature}`);
  }

  lacks(name: string): never {
    invalidModel(`the attribute ${name} is missing`);
  }

  #messageOf(name: string, kinds: readonly number[]): Message | undefined {
    const message = this.attribute(name)?.message;
    const kind = message?.integer(20);
    return !kind || kinds.includes(kind) ? message : invalidModel(`the attribute ${name} has the wrong type`);
  }

  optionalNumber(name: string): number | undefined {
    const message = this.#messageOf(name, NUMBER);
    // Some writers leave out a field that is 0.
    return message && (message.integer(3) ?? message.floats(2)[0] ?? 0);
  }

  /** Without a fallback the attribute is required. */
  number(name: string, fallback?: number): number {
    return this.optionalNumber(name) ?? fallback ?? this.lacks(name);
  }

  flag(name: string, fallback = false): boolean {
    return this.number(name, Number(fallback)) !== 0;
  }

  /** An empty list counts as none. */
  numbers(name: string): number[] | undefined {
    const message = this.#messageOf(name, NUMBERS);
    const values = message && [...message.integers(8), ...message.floats(7)];
    return values?.length ? values : undefined;
  }

  string(name: string): string | undefined {
    return this.#messageOf(name, STRING)?.string(4);
  }

  /** What `choices` has for the attribute's text. The first is the default. */
  choice<const Choice>(name: string, choices: Record<string, Choice>): Choice {
    const key = this.string(name) || Object.keys(choices)[0];
    return Object.hasOwn(choices, key) ? choices[key] : this.refuse(`${name} ${quote(key)}`);
  }

  /** One of `words`, which the file spells with underscores. The first is the default. */
  word<const Word extends string>(name: string, ...words: Word[]): Word {
    return this.choice(name, Object.fromEntries(words.map((word) => [word.replaceAll('-', '_'), word])));
  }

  dtype(name: string, fallback?: DType): DType {
    const elementType = this.number(name, 0);
    return elementType ? dtypeOf(elementType) : (fallback ?? this.lacks(name));
  }

  tensor(name: string): Ref | undefined {
    const stored = this.attribute(name)?.tensor;
    return stored && this.builder.constant(readTensor(stored, this.converter.files));
  }

  floats(values: readonly number[], shape = [values.length]): Ref {
    return this.builder.constant({ dtype: 'float32', shape, data: new Float32Array(values) });
  }

  integer(value: number): Ref {
    return this.builder.constant({ dtype: 'int64', shape: [], data: BigInt64Array.of(BigInt(value)) });
  }

  /** Converts a subgraph into `builder`, whose inputs stand for the subgraph's. */
  inline(name: string, builder: GraphBuilder, inputs: readonly Ref[]): SubgraphOutput[] {
    const stored = this.attribute(name)?.graph ?? this.lacks(name);
    const results = this.converter.inline(stored, inputs, { ...this.scope, builder, parent: this.scope });
    return stored.outputs.map(({ shape }, index) => ({ ref: results[index], shape }));
  }

  /** The same, as a graph that gives tensors alone. */
  subgraph(name: string, builder: GraphBuilder, inputs: readonly Ref[]): Graph {
    const outputs = this.inline(name, builder, inputs);
    if (outputs.some(({ ref }) => isSequence(ref))) unsupported('an output that is a sequence');
    return builder.build(Object.entries(outputs));
  }
}
