// Steps that give single numbers, and one map that reads them: finding a tensor's range and quantising it is seven such steps.
// Every group works the numbers out for itself, so all of it is one dispatch.
import { isNarrow, isWhole, type MapStep, type ReduceStep, type Step, type Storage } from '@tensel/ir/internal';
import { bytesOf } from '@tensel/ops/internal';
import { wgslType } from '../wgsl/expression.ts';
import { denseReader } from './indexing.ts';
import type { Kernel, StepDispatch } from './kernel.ts';
import { declareCombine } from './lines.ts';
import { declareElement } from './map.ts';
import { movingBits } from './moving-bits.ts';

/** A group reads this many elements in about the time that the dispatches would take. */
const LONGEST_REDUCTION = 2 ** 15;
/** A longer map gains more by its own kernel. */
const LONGEST_MAP = 2 ** 20;

function fillsStorage({ inputs, output }: Step): boolean {
  return isWhole(output) && [...inputs, output].every(({ storage }) => bytesOf(storage.type) === 4);
}

export function mayFollowScalars(step: Step): step is MapStep {
  return (
    step.kind === 'map' && step.output.storage.length <= LONGEST_MAP && fillsStorage(step) && movingBits(step) === step
  );
}

export function givesScalar(step: Step): boolean {
  const { length, format } = step.output.storage;
  if (length !== 1 || !['f32', 'i32', 'i8', 'u8'].includes(format) || !fillsStorage(step)) return false;
  if (step.kind !== 'reduce') return step.kind === 'map';
  return (step.operation === 'min' || step.operation === 'max') && step.inputs[0].shape[1] <= LONGEST_REDUCTION;
}

/** Declares `name(local)`, which all threads of a group call together. */
function declareExtreme(kernel: Kernel, { inputs: [input], operation }: ReduceStep, name: string): void {
  const { type } = input.storage;
  const combine = `${name}Combine`;
  declareCombine(kernel, operation as 'min' | 'max', type, combine);
  const element = denseReader(kernel, input);
  kernel.declare(`
    var<workgroup> ${name}Shares: array<${wgslType(type)}, ${kernel.groupSize}>;
    fn ${name}(local: i32) -> ${wgslType(type)} {
      var own = ${element('0')};
      for (var index = local; index < ${kernel.int(input.shape[1])}; index += ${kernel.groupSize}) {
        own = ${combine}(own, ${element('index')});
      }
      ${name}Shares[local] = own;
      for (var reach = ${kernel.groupSize / 2}; reach > 0; reach >>= 1) {
        workgroupBarrier();
        if (local < reach) { ${name}Shares[local] = ${combine}(${name}Shares[local], ${name}Shares[local + reach]); }
      }
      workgroupBarrier();
      return ${name}Shares[0];
    }`);
}

/** What storing and loading would make of a value. */
function wrapped(value: string, { format }: Storage): string {
  if (!isNarrow(format)) return value;
  return format === 'u8' ? `${value} & 255` : `extractBits(${value}, 0, 8)`;
}

/** No scalar depends on `map`. Only those that `isNeededLater` are stored. */
export function scalarsKernel(
  kernel: Kernel,
  scalars: readonly (MapStep | ReduceStep)[],
  map: MapStep | undefined,
  isNeededLater: (storage: Storage) => boolean,
): StepDispatch {
  for (const [index, step] of scalars.entries()) {
    const [name, { storage }] = [`scalar${index}`, step.output];
    if (step.kind === 'map') declareElement(kernel, step, `${name}At`);
    else declareExtreme(kernel, step, `${name}At`);
    kernel.declare(`var<private> ${name}: ${wgslType(storage.type)};`);
    kernel.begin(`${name} = ${wrapped(`${name}At(${step.kind === 'map' ? 0 : 'local'})`, storage)};`);
    if (isNeededLater(storage)) kernel.begin(`if (thread == 0) { ${kernel.access(storage).write('0', name)} }`);
    kernel.hold(storage, name);
  }
  if (!map) return kernel.forEachGroup(1, '');
  declareElement(kernel, map, 'mapped');
  return kernel.fill(map.output, (element) => ({ statements: '', value: `mapped(${element})` }));
}
