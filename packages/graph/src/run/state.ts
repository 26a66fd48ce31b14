// The tensors that a stream carries from each run to the next.

import { arrayTypes, checkShape, invalidInput, quote, sameShape, sizeOf } from '@tensel/ops/internal';
import type { Port } from '../graph.ts';
import { RunTensor } from '../run-tensor.ts';
import { checkInputShape, labelled } from './inputs.ts';
import { KeptTensor } from './kept-tensor.ts';
import type { Feedback } from './runner.ts';

export const PAST = 'past_key_values.';

export interface StatePair {
  readonly input: Port;
  /** Absent for a cache that the model only reads, such as that of cross-attention. */
  readonly output?: string;
}

/** Zeros for a state that the caller has not given. A size that the model leaves open is the batch's, or a cache's length. */
function firstShapeOf({ name, shape }: Port, batch: number): number[] {
  const isCache = name.startsWith(PAST);
  if (!shape || (!isCache && shape.indexOf(null) !== shape.lastIndexOf(null))) {
    invalidInput(`the model does not say what shape the state ${quote(name)} has: give it in the stream's first run`);
  }
  return shape.map((size, axis) => size ?? (isCache && axis > 0 ? 0 : batch));
}

export class StreamState implements Feedback {
  readonly inputs: ReadonlySet<string>;
  readonly outputs: ReadonlySet<string>;
  readonly #pairs: readonly StatePair[];
  readonly #tensors = new Map<string, KeptTensor>();
  /** The states of the current run that began as zeros of an assumed batch size. */
  #assumed: StatePair[] = [];

  constructor(pairs: readonly StatePair[]) {
    this.#pairs = pairs;
    this.inputs = new Set(pairs.map(({ input }) => input.name));
    this.outputs = new Set(pairs.flatMap(({ output }) => output ?? []));
  }

  supply(tensors: Map<string, RunTensor>): void {
    const batch =
      [...tensors].find(([name, { shape }]) => !this.inputs.has(name) && shape.length > 1)?.[1].shape[0] ?? 1;
    this.#assumed = [];
    for (const pair of this.#pairs) {
      const { name, dtype, shape: declared } = pair.input;
      if (tensors.has(name)) continue;
      const carried = this.#tensors.get(name);
      if (carried) {
        labelled(
          () => `the state ${quote(name)}`,
          () => checkInputShape(pair.input, carried.shape),
        );
        tensors.set(name, carried.share());
        continue;
      }
      if (pair.output === undefined) invalidInput(`input ${quote(name)} is missing: give it in the stream's first run`);
      const shape = firstShapeOf(pair.input, batch);
      checkShape(shape, arrayTypes[dtype].BYTES_PER_ELEMENT);
      tensors.set(name, new RunTensor(dtype, shape, new arrayTypes[dtype](sizeOf(shape))));
      if (!name.startsWith(PAST) && declared?.includes(null)) this.#assumed.push(pair);
    }
  }

  take(inputs: ReadonlyMap<string, RunTensor>, outputs: ReadonlyMap<string | undefined, RunTensor>): void {
    for (const { input, output } of this.#assumed) {
      // The open size was no batch's, then, and zeros of that size were a wrong start.
      if (sameShape((inputs.get(input.name) as RunTensor).shape, (outputs.get(output) as RunTensor).shape)) continue;
      invalidInput(`the state ${quote(input.name)} changes its shape, so give it in the stream's first run`);
    }
    for (const { input, output } of this.#pairs) {
      const next = outputs.get(output);
      // A merged decoder gives an empty placeholder for the encoder's keys and values, which stay as they are.
      const staysAsItIs = !next || (input.name.startsWith(PAST) && sizeOf(next.shape) === 0);
      this.#tensors.get(input.name)?.dispose();
      this.#tensors.set(input.name, new KeptTensor(staysAsItIs ? (inputs.get(input.name) as RunTensor) : next));
    }
  }

  clear(): void {
    for (const tensor of this.#tensors.values()) tensor.dispose();
    this.#tensors.clear();
  }
}
