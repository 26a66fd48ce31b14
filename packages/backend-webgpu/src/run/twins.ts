// A model repeats its layers, and writing shaders is most of what a new input size costs. So a step that differs from
// an earlier one of its plan only in its storages takes that one's dispatches.
import { isOnBytes, type PlannedStep, type Step, type Storage } from '@tensel/ir/internal';
import type { StepDispatch } from '../kernels/kernel.ts';
import { decodingKey } from '../kernels/quantized.ts';
import { isPacked } from '../kernels/weights.ts';
import { knownValueOf } from '../kernels/zero-points.ts';
import type { GpuStorage } from '../storages.ts';

/** Their kernels look at no constant's elements, unless it is a single integer or holds zero points. */
const KINDS: ReadonlySet<Step['kind']> = new Set(['conv', 'matmul', 'norm', 'attention']);

/** For the storages and constants of one step, those in the same places of another. */
type Pairs = Map<unknown, unknown>;

function pair(pairs: Pairs, a: unknown, b: unknown): boolean {
  if (!pairs.has(a)) pairs.set(a, b);
  return pairs.get(a) === b;
}

const integerIn = ({ type, length, constant }: Storage): unknown =>
  type === 'i32' && length === 1 ? constant?.read()[0] : undefined;

const decodingOf = ({ constant }: Storage): unknown => constant?.quantization && decodingKey(constant.quantization);

function storagesMatch(a: GpuStorage, b: GpuStorage, pairs: Pairs): boolean {
  const isAlike = a.format === b.format && a.saturates === b.saturates && !a.constant === !b.constant;
  return (
    isAlike &&
    integerIn(a) === integerIn(b) &&
    decodingOf(a) === decodingOf(b) &&
    pair(pairs, a, b) &&
    (!a.constant || pair(pairs, a.constant, b.constant))
  );
}

function matches(a: unknown, b: unknown, pairs: Pairs): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return Object.is(a, b);
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => matches(item, b[index], pairs));
  }
  const [ours, theirs] = [a, b] as Record<string, unknown>[];
  for (const key in theirs) if (!(key in ours)) return false;
  for (const key in ours) if (!fieldsMatch(key, ours[key], theirs[key], pairs)) return false;
  return true;
}

function fieldsMatch(key: string, a: unknown, b: unknown, pairs: Pairs): boolean {
  if (key === 'storage') return storagesMatch(a as Storage, b as Storage, pairs);
  // Expressions are interned.
  return key === 'origins' || (key === 'expression' ? a === b : matches(a, b, pairs));
}

/** What is not the step's own storage is packed weights, or passes between its dispatches. */
function counterpartOf(storage: Storage, pairs: Pairs): Storage {
  if (!pairs.has(storage))
    pairs.set(storage, isPacked(storage) ? { ...storage, source: pairs.get(storage.source) } : { ...storage });
  return pairs.get(storage) as Storage;
}

/** The steps of one plan that have been lowered in full. */
export class Twins {
  readonly #known = new Map<string, { step: PlannedStep; dispatches: readonly StepDispatch[] }[]>();

  /** The step must not be able to fail, since a failure names its own step. */
  add(step: PlannedStep, dispatches: readonly StepDispatch[]): void {
    const key = keyOf(step);
    if (KINDS.has(step.kind)) this.#known.set(key, [...(this.#known.get(key) ?? []), { step, dispatches }]);
  }

  dispatchesFor(step: PlannedStep): StepDispatch[] | undefined {
    for (const known of this.#known.get(keyOf(step)) ?? []) {
      const pairs: Pairs = new Map();
      if (!matches(known.step, step, pairs)) continue;
      return known.dispatches.map(({ code, parameters, resources, grid }) => ({
        code,
        parameters,
        resources: resources.map((storage) => counterpartOf(storage, pairs)),
        grid,
      }));
    }
    return undefined;
  }
}

function keyOf(step: Step): string {
  const { kind, inputs, output } = step;
  const isOfBytes = (step.kind === 'conv' || step.kind === 'matmul') && isOnBytes(step);
  const zeroPoints = isOfBytes ? inputs.slice(2).map(knownValueOf) : [];
  return `${kind} ${inputs[0]?.storage.length} ${output.storage.length} ${zeroPoints}`;
}
