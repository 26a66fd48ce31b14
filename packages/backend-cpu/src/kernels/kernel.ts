// A kernel is specialised on what a model fixes (channels, windows, epilogues). What follows the input's size is an
// argument, read from a record in memory.
import { FunctionBuilder, type Variable } from '../wasm/function.ts';
import { i32, load, offsetBy, select } from '../wasm/instructions.ts';
import { REGION_TABLE_OFFSET, SCRATCH_REGION, WORD_BYTES } from './address.ts';
import { type Declaration, type Filled, mapParameters } from './parameters.ts';

/** A kernel's arguments, as its source sees them. */
export type Given<Declared> = Filled<Declared, Variable<'i32'>, Variable<'i32'>>;

export class KernelBuilder extends FunctionBuilder {
  declare<Declared extends Declaration>(declared: Declared): Given<Declared> {
    const [record, arena, scratch] = this.parameters;
    let words = 0;
    const nextWord = (): Variable<'i32'> => this.let(load('i32', record, WORD_BYTES * words++));
    return mapParameters(declared, (kind) => {
      if (kind === 'number') return nextWord();
      const region = nextWord();
      const listed = load('i32', offsetBy(arena, region, WORD_BYTES), REGION_TABLE_OFFSET);
      return this.let(i32.add(select(i32.equal(region, SCRATCH_REGION), scratch, listed), nextWord()));
    }) as Given<Declared>;
  }
}

export interface Kernel<Declared = unknown> {
  /** Equal for kernels that would emit the same code. */
  readonly key: string;
  parameters(): Declared & Declaration;
  emit(fn: KernelBuilder): void;
}

/** A kernel's key is all of its specialisation, so the two cannot drift apart. */
export function defineKernel<Spec, Declared extends Declaration>(
  name: string,
  parametersOf: (spec: Spec) => Declared,
  emit: (fn: KernelBuilder, args: Given<Declared>, spec: Spec) => void,
): (spec: Spec) => Kernel<Declared> {
  return (spec) => ({
    key: name + JSON.stringify(spec),
    parameters: () => parametersOf(spec),
    emit: (fn) => emit(fn, fn.declare(parametersOf(spec)), spec),
  });
}
