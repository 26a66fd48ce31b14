// Walks the operators of a subgraph, and of those that it runs.
import type { GraphBuilder, Ref } from '@tensel/graph';
import { type Reading, STAND_IN } from '@tensel/graph/internal';
import { type DType, invalidModel, quote, sizeOf, unsupported } from '@tensel/ops/internal';
import { constantOf } from './constants.ts';
import { ABSENT, itemAt, type Op, type StoredSubgraph, type StoredTensor, type TfliteFile } from './file.ts';
import { type Context, Node } from './node.ts';
import { takesComplex, translators } from './operators/table.ts';
import { type Grid, gridOf } from './quantization.ts';
import { Tensor } from './slots.ts';
import type { Value } from './value.ts';
import { isState, stateName, type Variables } from './variables.ts';

/** The operators that these tensors need, and those that write variables. */
export function neededOps({ ops }: StoredSubgraph, outputs: readonly number[]): Op[] {
  const needed = new Set(outputs);
  const kept = ops.toReversed().filter((op) => {
    if (op.outputs.length > 0 && !op.outputs.some((index) => needed.has(index))) return false;
    for (const index of op.inputs) needed.add(index);
    return true;
  });
  return kept.reverse();
}

/** What all the subgraphs of one reading share. */
interface Shared {
  readonly reading: Reading;
  readonly file: TfliteFile;
  readonly variables: Variables;
}

/** One use of a subgraph. */
export class Scope implements Context {
  readonly file: TfliteFile;
  readonly variables: Variables;
  readonly values = new Map<number, Value>();
  readonly #reading: Reading;
  readonly #makers = new Map<number, Op>();
  /** The subgraphs that run this one. */
  readonly #callers: readonly StoredSubgraph[];

  constructor(
    { reading, file, variables }: Shared,
    readonly builder: GraphBuilder,
    readonly subgraph: StoredSubgraph,
    callers: readonly StoredSubgraph[] = [],
  ) {
    this.file = file;
    this.variables = variables;
    this.#reading = reading;
    this.#callers = callers;
  }

  makerOf(index: number): Op | undefined {
    return this.#makers.get(index);
  }

  gridOf(tensor: StoredTensor, dtype: DType): Grid | undefined {
    return gridOf(this.builder, tensor, dtype, (index) => this.#constantAt(index));
  }

  inline(builder: GraphBuilder, index: number, inputs: readonly Value[]): Value[] {
    const { file, variables } = this;
    const subgraph = file.subgraph(index);
    const callers = [...this.#callers, this.subgraph];
    if (callers.includes(subgraph)) invalidModel('a subgraph runs itself');
    if (inputs.length !== subgraph.inputs.length) {
      invalidModel(`it gives ${inputs.length} tensors to a subgraph that takes ${subgraph.inputs.length}`);
    }
    this.#reading.count(subgraph.ops.length + 1, callers.length);
    const scope = new Scope({ reading: this.#reading, file, variables }, builder, subgraph, callers);
    for (const [place, input] of subgraph.inputs.entries()) scope.values.set(input, inputs[place]);
    const { origin } = builder;
    for (const op of neededOps(subgraph, subgraph.outputs)) scope.add(op);
    builder.origin = origin;
    return subgraph.outputs.map((output) => scope.valueAt(output));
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
    const isRead = this.#reading.attempt(() => {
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
    if (this.#callers.length > 0) unsupported('a recurrent layer with state in a subgraph');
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
