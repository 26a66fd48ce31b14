// A kernel is specialised on what a model fixes (channels, windows, epilogues). What follows the input's size is an
// argument, read from a record in memory.
import { KernelBuilder, type Routines } from '../vector/builder.ts';
import type { KernelCode, Variable } from '../vector/code.ts';
import type { Target } from '../vector/target.ts';
import { type Declaration, type Filled, mapParameters } from './parameters.ts';

/** A kernel's arguments, as its source sees them. */
export type Given<Declared> = Filled<Declared, Variable<'i32'>, Variable<'address'>>;

export interface Kernel<Declared = unknown> {
  /** Equal for kernels that would record the same code. */
  readonly key: string;
  parameters(): Declared & Declaration;
  record(target: Target, routines?: Routines): KernelCode;
}

/** A kernel's key is all of its specialisation, so the two cannot drift apart. */
export function defineKernel<Spec, Declared extends Declaration>(
  name: string,
  parametersOf: (spec: Spec) => Declared,
  source: (fn: KernelBuilder, args: Given<Declared>, spec: Spec) => void,
): (spec: Spec) => Kernel<Declared> {
  return (spec) => ({
    key: name + JSON.stringify(spec),
    parameters: () => parametersOf(spec),
    record(target, routines) {
      const fn = new KernelBuilder(target, routines);
      const args = mapParameters(parametersOf(spec), (kind, path) =>
        fn.parameter(kind === 'number' ? 'i32' : kind, path),
      );
      source(fn, args as Given<Declared>, spec);
      return fn.finish(name);
    },
  });
}
