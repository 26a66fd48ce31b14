// The words of a job: its tasks and their calls, as `runtime/protocol.ts` lays them out.
import { type Storage, widthOf } from '@tensel/ir/internal';
import { type Address, checkInside } from '../kernels/address.ts';
import type { Field } from '../kernels/parameters.ts';
import { Words } from './words.ts';

const WORDS_PER_TASK = 2;

/** The iteration that is being written: what advances, and the words that point into that. */
interface Iteration {
  readonly count: number;
  readonly advances: ReadonlyMap<Storage, number>;
  readonly moving: { readonly place: number; readonly bytes: number }[];
}

export class JobWriter {
  readonly #tasks = new Words();
  readonly #calls = new Words();
  #phaseStart = 0;
  #iteration: Iteration | undefined;

  get taskCount(): number {
    return this.#tasks.length / WORDS_PER_TASK;
  }

  barrier(): void {
    this.#phaseStart = this.taskCount;
  }

  task(): void {
    this.#tasks.push(this.#phaseStart);
    this.#tasks.push(this.#calls.length);
  }

  call(kernelIndex: number, fields: readonly Field[], args: unknown): void {
    const calls = this.#calls;
    calls.push(kernelIndex);
    calls.push(0);
    const start = calls.length;
    this.#writeArguments(fields, args);
    calls.data[start - 1] = calls.length - start;
  }

  /** Gives a function that takes back all that is written from here on. */
  checkpoint(): () => void {
    const [taskWords, callWords, phaseStart] = [this.#tasks.length, this.#calls.length, this.#phaseStart];
    const moving = this.#iteration?.moving ?? [];
    const movingCount = moving.length;
    return () => {
      [this.#tasks.length, this.#calls.length, this.#phaseStart] = [taskWords, callWords, phaseStart];
      moving.length = movingCount;
    };
  }

  /** Has some calls written, and gives a function that adds them again. No repeat step may advance what they point to. */
  record(writeCalls: () => void): () => void {
    const first = this.#calls.length;
    writeCalls();
    const words = this.#calls.view().slice(first);
    return () => this.#calls.append(words);
  }

  /** Has the first iteration written, and copies it with each address moved on by its storage's advance. */
  repeat(count: number, advances: ReadonlyMap<Storage, number>, writeIteration: () => void): void {
    const [tasks, calls] = [this.#tasks, this.#calls];
    const [firstTaskWord, firstCallWord] = [tasks.length, calls.length];
    const iteration: Iteration = { count, advances, moving: [] };
    this.barrier();
    this.#iteration = iteration;
    writeIteration();
    this.#iteration = undefined;

    const [taskWords, callWords] = [tasks.length - firstTaskWord, calls.length - firstCallWord];
    for (let index = 1; index < count; index++) {
      for (let place = firstTaskWord; place < firstTaskWord + taskWords; place += WORDS_PER_TASK) {
        tasks.push(tasks.data[place] + (index * taskWords) / WORDS_PER_TASK);
        tasks.push(tasks.data[place + 1] + index * callWords);
      }
      for (let place = firstCallWord; place < firstCallWord + callWords; place++) calls.push(calls.data[place]);
      for (const { place, bytes } of iteration.moving) calls.data[place + index * callWords] += index * bytes;
    }
  }

  toWords(): Int32Array {
    const tableLength = this.#tasks.length + WORDS_PER_TASK;
    const words = new Int32Array(tableLength + this.#calls.length);
    words.set(this.#tasks.view());
    words.set([this.taskCount, this.#calls.length], this.#tasks.length);
    for (let place = 1; place < tableLength; place += WORDS_PER_TASK) words[place] += tableLength;
    words.set(this.#calls.view(), tableLength);
    return words;
  }

  #writeArguments(fields: readonly Field[], args: unknown): void {
    for (let index = 0; index < fields.length; index++) {
      const { name, content } = fields[index];
      const value = (args as Record<string, unknown>)[name];
      if (content === 'number') this.#calls.push(value as number);
      else if (content === 'address') this.#writeAddress(value as Address);
      else this.#writeArguments(content, value);
    }
  }

  #writeAddress(address: Address): void {
    const { region, offset, storage } = address;
    const [calls, iteration] = [this.#calls, this.#iteration];
    checkInside(address);
    calls.push(region);
    const bytes = storage && iteration ? (iteration.advances.get(storage) ?? 0) * widthOf(storage.format) : 0;
    if (iteration && bytes !== 0) {
      checkInside(address, (iteration.count - 1) * bytes);
      iteration.moving.push({ place: calls.length, bytes });
    }
    calls.push(offset);
  }
}
