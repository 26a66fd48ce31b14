import { type Constant, createConstant, dtypeFormats, widenElements } from '@tensel/ir/internal';
import { narrow, TenselError } from '@tensel/ops/internal';
import type { Ref } from '../graph.ts';
import type { PreparedGraph } from '../plan/prepare.ts';
import { RunTensor, releaseAll } from '../run-tensor.ts';

/** The tensors of one run, which it owns. Refs are unique across subgraphs, so one frame serves them all. */
export class Frame {
  readonly #tensors = new Map<Ref, RunTensor>();
  readonly #weights: PreparedGraph['weights'];

  constructor({ weights }: PreparedGraph) {
    this.#weights = weights;
  }

  readonly get = (ref: Ref): RunTensor => this.#tensors.get(ref) ?? this.#weightOf(ref);

  setOne(ref: Ref, tensor: RunTensor): void {
    tensor.retain();
    this.#replace(ref, tensor);
  }

  set(refs: readonly Ref[], tensors: readonly RunTensor[]): void {
    this.setPorts(
      refs.map((ref) => ({ ref })),
      tensors,
    );
  }

  /** All are retained first, since a loop may swap the tensors that it carries. */
  setPorts(ports: readonly { ref: Ref }[], tensors: readonly (RunTensor | undefined)[]): void {
    for (let index = 0; index < ports.length; index++) tensors[index]?.retain();
    for (let index = 0; index < ports.length; index++) {
      const tensor = tensors[index];
      if (tensor) this.#replace(ports[index].ref, tensor);
    }
  }

  #replace(ref: Ref, retained: RunTensor): void {
    this.#tensors.get(ref)?.release();
    this.#tensors.set(ref, retained);
  }

  dispose(): void {
    releaseAll(this.#tensors.values());
    this.#tensors.clear();
  }

  #weightOf(ref: Ref): RunTensor {
    const view = this.#weights.get(ref);
    if (!view) throw new TenselError('invalid-model', 'the graph uses a tensor that belongs to another graph');
    const { dtype, shape, storage } = view;
    const weight = storage.constant as Constant;
    const format = dtypeFormats[dtype];
    if (weight.format === format) return new RunTensor(dtype, shape, weight);
    const { data } = narrow({ dtype, shape, data: widenElements(weight.read(), weight.format) });
    return new RunTensor(dtype, shape, createConstant(format, data));
  }
}
