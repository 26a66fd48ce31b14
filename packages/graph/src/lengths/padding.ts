// Pads a run's sequences to a round length, and cuts its results back.

import { type Backend, type BackendName, isBuffer } from '@tensel/ir/internal';
import { MAX_TENSOR_BYTES, sameShape, sizeOf } from '@tensel/ops/internal';
import type { Ref } from '../graph.ts';
import { RunTensor } from '../run-tensor.ts';
import { withLength } from '../with-length.ts';

/**
 * The padding of a whole batch is fewer tokens than this, which cost far less than a plan. A CPU's tile has 4 rows, and
 * longer texts take wider steps, so that the plans for up to 256 tokens can all be kept.
 */
const SPARE_TOKENS: Record<BackendName, (length: number) => number> = {
  cpu: (length) => Math.min(16, Math.max(4, length / 8)),
  webgpu: () => 16,
  reference: () => 1,
};
/** As the length of a run that is not padded, it hides nothing. */
const ALL_TOKENS = 2 ** 31 - 1;

interface PaddingParts {
  /** The int32 from which the graph learns the true length. */
  readonly length: Ref;
  /** The indices of the inputs that are `[batch, tokens, ...]`. */
  readonly sequences: readonly number[];
  /** For each output, its axes of tokens. */
  readonly outputAxes: readonly (readonly number[])[];
  /** No sequence may be padded past this. */
  readonly longest: number;
}

interface PaddingContext {
  readonly backend: Backend;
  readonly frame: { set(refs: readonly Ref[], tensors: readonly RunTensor[]): void };
  /** A run that leaves outputs in the backend is not padded, since they are cut on the host. */
  readonly keeps: boolean;
  readonly signal?: AbortSignal;
}

type Tensors = readonly (RunTensor | undefined)[];

export class Padding {
  readonly #parts: PaddingParts;

  constructor(parts: PaddingParts) {
    this.#parts = parts;
  }

  /** Gives what `runGraph` would for these inputs. */
  async run(
    inputs: Tensors,
    runGraph: (inputs: Tensors) => Promise<RunTensor[]>,
    { backend, frame, keeps, signal }: PaddingContext,
  ): Promise<RunTensor[]> {
    const { length, sequences, outputAxes } = this.#parts;
    const [own, round] = (!keeps && this.#lengthsOf(inputs, backend)) || [ALL_TOKENS, ALL_TOKENS];
    frame.set([length], [new RunTensor('int32', [], Int32Array.of(own))]);
    if (round === own) return runGraph(inputs);
    const padded = inputs.map(
      (tensor, index) => tensor && withLength(tensor, sequences.includes(index) ? [1] : [], round, { signal }),
    );
    const results = await runGraph(await Promise.all(padded));
    return Promise.all(results.map((tensor, index) => withLength(tensor, outputAxes[index], own, { signal })));
  }

  /** The sequences' length and that to pad them to, if they are as the graph's rewriting has assumed. */
  #lengthsOf(inputs: Tensors, { name, gpu }: Backend): [own: number, round: number] | undefined {
    const { sequences, longest } = this.#parts;
    const given = sequences.map((index) => inputs[index] as RunTensor);
    const [batch, own] = given[0].shape;
    const canGrow = ({ shape, contents }: RunTensor): boolean =>
      sameShape(shape.slice(0, 2), [batch, own]) &&
      16 * sizeOf(shape) <= MAX_TENSOR_BYTES &&
      !(gpu && isBuffer(contents));
    if (own > longest || !given.every(canGrow) || inputs.some((tensor) => tensor?.shape.includes(0))) return undefined;
    const unit = 2 ** Math.floor(Math.log2(Math.max(1, Math.min(own, SPARE_TOKENS[name](own) / batch))));
    return [own, Math.min(longest, Math.ceil(own / unit) * unit)];
  }
}
