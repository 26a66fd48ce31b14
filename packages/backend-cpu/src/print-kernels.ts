import type { AnyStep, Plan } from '@tensel/ir/internal';
import { schedulePlan } from './compile.ts';
import { Constants } from './runtime/constants.ts';
import { Heap } from './runtime/heap.ts';
import { Library } from './runtime/library.ts';
import { Schedule } from './steps/schedule.ts';
import { printKernel } from './vector/print.ts';
import type { ModuleBuilder, Target } from './vector/target.ts';
import { createWasmTarget } from './wasm/target.ts';

/** The kernels that a plan needs, as text. Nothing is compiled, and no weight is packed. */
export async function printKernels(plan: Plan<AnyStep>, target: Target = createWasmTarget()): Promise<string> {
  const texts: string[] = [];
  const printer: ModuleBuilder = { ...target.createModule(), add: (kernel) => texts.push(printKernel(kernel)) };
  const heap = new Heap();
  const library = new Library(heap, { ...target, createModule: () => printer });
  const schedule = new Schedule({ heap, library, constants: new Constants(heap), threads: 1 }, plan);
  await schedulePlan(schedule, plan, () => {});
  return texts.join('\n\n');
}
