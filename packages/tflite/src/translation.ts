// Walks the operators of a subgraph, and of those that it runs.
import { createGraph, type Graph, type GraphBuilder, type ReadOptions, type Ref } from '@tensel/graph';
import { NodeBuilder, Reading, STAND_IN, withFacts } from '@tensel/graph/internal';
import { type DType, invalidModel, quote, sizeOf, unsupported } from '@tensel/ops/internal';
import { constantOf } from './constants.ts';
import { type Entry, entriesOf, entryFor } from './entries.ts';
import { ABSENT, declaredShape, itemAt, type Op, type StoredSubgraph, type StoredTensor, TfliteFile } from './file.ts';
import { metadataOf } from './metadata.ts';
import { type Context, Node } from './node.ts';
import { takesComplex, translators } from './operators/table.ts';
import { type Grid, gridOf, scaleAndZeroPointOf } from './quantization.ts';
import { Tensor } from './slots.ts';
import { dtypeOf, isDType } from './types.ts';
import type { Value } from './value.ts';
import { isState, stateName, Variables } from './variables.ts';

/** The operators that these tensors need, and those that write variables. */
function neededOps({ ops }: StoredSubgraph, outputs: readonly number[]): Op[] {
  const needed = new Set(outputs);
  const kept = ops.toReversed().filter((op) => {
    if (op.outputs.length > 0 && !op.outputs.some((index) => needed.has(index))) return false;
    for (const index of op.inputs) needed.add(index);
    return true;
  });
  return kept.reverse();
}

/** One use of a subgraph. */
class Scope implements Context {
  readonly values = new Map<number, Value>();
  readonly #makers = new Map<number, Op>();

  constructor(
    readonly translation: Translation,
    readonly builder: GraphBuilder,
    readonly subgraph: StoredSubgraph,
    readonly variables: Variables,
  ) {}

  get file(): TfliteFile {
    return this.translation.file;
  }

  makerOf(index: number): Op | undefined {
    return this.#makers.get(index);
  }

  gridOf(tensor: StoredTensor, dtype: DType): Grid | undefined {
    return gridOf(this.builder, tensor, dtype, (index) => this.#constantAt(index));
  }

  inline(builder: GraphBuilder, index: number, inputs: readonly Value[]): Value[] {
    const scope = new Scope(this.translation, builder, this.file.subgraph(index), this.variables);
    return this.translation.inline(scope, inputs);
  }

  valueAt(index: number): Value {
    const known = this.values.get(index);
    if (known) return known;
    const tensor = this.subgraph.tensors[index];
    const ref = isState(tensor) ? this.#stateAt(index) : this.#constantAt(index);
    const value = { ref, grid: this.gridOf(tensor, ref.dtype) };
    if (!isState(tensor)) this.values.set(index, value);
    return value;
  }

  add(op: Op): void {
    const { builder, subgraph, values } = this;
    builder.origin = { name: subgraph.tensors[op.outputs[0]]?.name ?? '', operator: op.type };
    const isRead = this.translation.attempt(() => {
      if (!Object.hasOwn(translators, op.type)) unsupported(op.type);
      const inputs = op.inputs.map((index) => (index === ABSENT ? undefined : this.valueAt(index)));
      const node = new Node(builder, this, op, inputs);
      if (inputs.some((value) => value?.imaginary) && !takesComplex(op.type)) node.refuse('complex numbers');
      const results = [translators[op.type](node, ...inputs.map((value) => (value && node.real(value)) as Ref))].flat();
      for (const [place, index] of op.outputs.entries()) {
        const result = results[place] ?? invalidModel(`it has no output ${place}`);
        values.set(index, 'ref' in result ? result : node.rounded(result, place));
        this.#makers.set(index, op);
      }
      return true;
    }, builder.origin);
    if (!isRead) for (const index of op.outputs) values.set(index, { ref: STAND_IN });
  }

  #stateAt(index: number): Ref {
    if (this.translation.isInSubgraph) unsupported('a recurrent layer with state in a subgraph');
    return this.variables.read(stateName(index), this.subgraph.tensors[index]);
  }

  #constantAt(index: number): Ref {
    const tensor = itemAt(this.subgraph.tensors, index, 'tensor');
    const { table, name, shape } = tensor;
    if (table.int(Tensor.externalBuffer)) unsupported('weights in other files');
    const bytes = this.file.buffer(table.int(Tensor.buffer));
    if (bytes.length === 0 && sizeOf(shape) !== 0 && !table.table(Tensor.sparsity)) {
      invalidModel(`tensor ${quote(name)} is read before anything gives it, as in a cycle`);
    }
    return constantOf(this.builder, tensor, bytes);
  }
}

export class Translation extends Reading {
  readonly file: TfliteFile;
  readonly #open: StoredSubgraph[] = [];

  constructor(bytes: Uint8Array, options: ReadOptions) {
    super(bytes, options);
    this.file = new TfliteFile(bytes);
  }

  get isInSubgraph(): boolean {
    return this.#open.length > 0;
  }

  async toGraph(): Promise<Graph> {
    const entries = entriesOf(this.file);
    const entry = this.options.outputs ? entryFor(entries, this.options.outputs) : entries[0];
    const { subgraph, inputs, outputs } = entry;
    if (outputs.length === 0) invalidModel('the model has no outputs');
    this.count(subgraph.ops.length, 0);
    const metadata = await metadataOf(this.file);
    const builder = createGraph();
    const scope = new Scope(this, builder, subgraph, new Variables(builder, subgraph));
    const ops = neededOps(
      subgraph,
      outputs.map(([, index]) => index),
    );
    this.#declareInputs(scope, entry, ops);
    await this.forEach(ops, (op) => scope.add(op));
    const results = outputs.map(([name, index]) => [name, this.#outputAt(scope, index)] as const);
    const state = this.attempt(() => scope.variables.outputs()) ?? [];
    this.checkSupport();
    const grids = [...outputs, ...inputs].map(
      ([name, index]) => [name, scaleAndZeroPointOf(subgraph.tensors[index])] as const,
    );
    return withFacts(builder.build([...results, ...state]), {
      metadata,
      quantization: new Map(grids),
      variables: state.map(([name]) => name),
    });
  }

  inline(scope: Scope, inputs: readonly Value[]): Value[] {
    const { builder, subgraph } = scope;
    if (this.#open.includes(subgraph)) invalidModel('a subgraph runs itself');
    if (inputs.length !== subgraph.inputs.length) {
      invalidModel(`it gives ${inputs.length} tensors to a subgraph that takes ${subgraph.inputs.length}`);
    }
    const { origin } = builder;
    try {
      this.count(subgraph.ops.length + 1, this.#open.push(subgraph));
      for (const [place, index] of subgraph.inputs.entries()) scope.values.set(index, inputs[place]);
      for (const op of neededOps(subgraph, subgraph.outputs)) scope.add(op);
      return subgraph.outputs.map((index) => scope.valueAt(index));
    } finally {
      this.#open.pop();
      builder.origin = origin;
    }
  }

  #declareInputs(scope: Scope, { subgraph, inputs, outputs }: Entry, ops: readonly Op[]): void {
    const used = new Set([...ops.flatMap((op) => op.inputs), ...outputs.map(([, index]) => index)]);
    for (const [name, index] of inputs) {
      const tensor = subgraph.tensors[index];
      // An input that Tensel cannot hold matters only if it is used.
      if (!used.has(index) && !isDType(tensor.type)) continue;
      const declare = (): Value => {
        const ref = scope.builder.input(name, dtypeOf(tensor.type), declaredShape(tensor));
        return { ref, grid: scope.gridOf(tensor, ref.dtype) };
      };
      scope.values.set(index, this.attempt(declare) ?? { ref: STAND_IN });
    }
  }

  #outputAt(scope: Scope, index: number): { ref: Ref; shape: (number | null)[] | null } {
    const tensor = scope.subgraph.tensors[index];
    const ref = this.attempt(() => new NodeBuilder(scope.builder).cast(scope.valueAt(index).ref, dtypeOf(tensor.type)));
    return { ref: ref ?? STAND_IN, shape: declaredShape(tensor) };
  }
}
