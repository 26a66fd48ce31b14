// What a model keeps between runs: its resource variables, and the state tensors of its recurrent layers. Each that is
// both read and written becomes a hidden input and output, which a stream feeds back.
import type { GraphBuilder, Ref } from '@tensel/graph';
import { NodeBuilder } from '@tensel/graph/internal';
import { invalidModel, quote, unsupported } from '@tensel/ops/internal';
import type { Op, StoredSubgraph, StoredTensor } from './file.ts';
import { scaleAndZeroPointOf } from './quantization.ts';
import { Operator, Tensor, VarHandle } from './slots.ts';
import { dtypeOf } from './types.ts';

/** False in a first run, since all state starts as zeros. */
const HAS_RUN = 'variables';

export function handleName({ table }: Op): string {
  const options = table.table(Operator.options);
  return `${options?.string(VarHandle.container) ?? ''}/${options?.string(VarHandle.name) ?? ''}`;
}

export const isState = ({ table }: StoredTensor): boolean => table.flag(Tensor.isVariable);
export const stateName = (index: number): string => String(index);

function writtenIn({ ops, tensors }: StoredSubgraph): Set<string | undefined> {
  const handles = new Map(ops.filter(({ type }) => type === 'VAR_HANDLE').map((op) => [op.outputs[0], handleName(op)]));
  return new Set([
    ...ops.filter(({ type }) => type === 'ASSIGN_VARIABLE').map(({ inputs }) => handles.get(inputs[0])),
    ...tensors.flatMap((tensor, index) => (isState(tensor) ? stateName(index) : [])),
  ]);
}

export class Variables {
  readonly #node: NodeBuilder;
  readonly #written: ReadonlySet<string | undefined>;
  readonly #initial = new Map<string, Ref>();
  readonly #current = new Map<string, Ref>();
  /** The hidden inputs, by the names of their variables. */
  readonly #inputs = new Map<string, Ref>();
  #isInitializing = false;

  constructor(builder: GraphBuilder, subgraph: StoredSubgraph) {
    this.#node = new NodeBuilder(builder);
    this.#written = writtenIn(subgraph);
  }

  /** What `work` assigns is what the variables hold before the first run. */
  initialize(work: () => void): void {
    this.#isInitializing = true;
    try {
      work();
    } finally {
      this.#isInitializing = false;
    }
  }

  /** `tensor` says what the variable holds. */
  read(name: string, tensor: StoredTensor): Ref {
    if (this.#isInitializing || !this.#written.has(name)) {
      return this.#initial.get(name) ?? invalidModel(`variable ${quote(name)} is read before it has a value`);
    }
    const current = this.#current.get(name) ?? this.#atStart(name, tensor);
    this.#current.set(name, current);
    return current;
  }

  assign(name: string, ref: Ref, builder: GraphBuilder): void {
    if (builder !== this.#node.builder) unsupported('a variable that is written in a branch or a loop');
    if (!this.#isInitializing && !this.#written.has(name)) unsupported('a variable that is written in a subgraph');
    (this.#isInitializing ? this.#initial : this.#current).set(name, ref);
  }

  /** The hidden outputs, each of which has the name of the input that it feeds. */
  outputs(): [string, Ref][] {
    const node = this.#node;
    return Array.from(this.#inputs, ([name, { dtype }]) => {
      const next = name === HAS_RUN ? node.filled(1, dtype, []) : (this.#current.get(name) as Ref);
      return [portName(name), next.dtype === dtype ? next : invalidModel(`variable ${quote(name)} changes its type`)];
    });
  }

  #atStart(name: string, tensor: StoredTensor): Ref {
    const node = this.#node;
    const zeroPoint = scaleAndZeroPointOf(tensor)?.zeroPoint;
    const initial = this.#initial.get(name) ?? (zeroPoint || undefined);
    const shape = this.#initial.get(name)?.constant?.shape ?? tensor.shape;
    const carried = node.builder.input(portName(name), dtypeOf(tensor.type), [...shape]);
    this.#inputs.set(name, carried);
    if (initial === undefined) return carried;
    const hasRun = this.#inputs.get(HAS_RUN) ?? node.builder.input(portName(HAS_RUN), 'bool', []);
    this.#inputs.set(HAS_RUN, hasRun);
    return node.where(hasRun, carried, initial);
  }
}

const portName = (variable: string): string => `(state ${variable})`;
