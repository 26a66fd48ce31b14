// A kernel is specialised on what a model fixes (channels, windows, epilogues). What follows the input's size is an
// argument, read from a record in memory.
import { remember } from '@tensel/ops/internal';
import { times } from '../lanes/lanes.ts';
import { FunctionBuilder, type Variable } from '../wasm/function.ts';
import { i32, load, select } from '../wasm/instructions.ts';

/** Elements are aligned to 4 bytes, so an address says in its low bits what it is relative to. */
export const IN_ARENA = 1;
export const IN_SCRATCH = 2;

/** Each call for an argument takes the next one of the record. */
export class KernelBuilder extends FunctionBuilder {
  #argumentCount = 0;

  number(): Variable<'i32'> {
    return this.let(load('i32', this.parameters[0], 4 * this.#argumentCount++));
  }

  numbers(count: number): Variable<'i32'>[] {
    return times(count, () => this.number());
  }

  address(): Variable<'i32'> {
    const [, arena, scratch] = this.parameters;
    const address = this.number();
    const base = select(i32.and(address, IN_ARENA), arena, select(i32.and(address, IN_SCRATCH), scratch, 0));
    this.set(address, i32.add(i32.and(address, ~3), base));
    return address;
  }
}

export interface Kernel {
  /** Equal for kernels that would emit the same code. */
  readonly key: string;
  emit(fn: KernelBuilder): void;
}

/**
 * A kernel's key is all of its specialisation, so the two cannot drift apart. Objects in a specialisation should be
 * remembered ones, or the key is written out again for every plan.
 */
export function defineKernel<Spec extends unknown[]>(
  name: string,
  emit: (fn: KernelBuilder, ...spec: Spec) => void,
): (...spec: Spec) => Kernel {
  const owner: unknown[] = [emit];
  return (...spec) =>
    remember(owner.concat(spec), () => ({ key: name + JSON.stringify(spec), emit: (fn) => emit(fn, ...spec) }));
}
