// Finds runs of steps that one dispatch can do. A decoder's token is hundreds of steps that each take less time than a dispatch.
import {
  type AppendStep,
  isDense,
  isNarrow,
  isWhole,
  type MapStep,
  type MatmulStep,
  type NormStep,
  type Plan,
  type ReduceStep,
  readsOf,
  type Step,
  type Storage,
  sameView,
  type View,
} from '@tensel/ir/internal';
import { sameShape } from '@tensel/ops/internal';
import { type AppendPart, appendKernel } from './append.ts';
import { storesVectors } from './epilogue.ts';
import { isAligned, type Kernel, type StepDispatch } from './kernel.ts';
import { movingBits } from './moving-bits.ts';
import { fewRowsKernel, hasFewRows } from './products/few-rows.ts';
import { givesScalar, mayFollowScalars, scalarsKernel } from './scalars.ts';

const MOST_STEPS = 4;
const MOST_STEPS_WITH_SCALARS = 10;

export interface Bundle {
  /** How many steps it takes the place of. */
  readonly count: number;
  write(kernel: Kernel): StepDispatch[];
}

/** How many views of each storage the steps read and write. An output of the plan counts as one more. */
export type Uses = ReadonlyMap<Storage, number>;

export function usesIn({ steps, outputs }: Plan): Uses {
  const uses = new Map(outputs.map((storage) => [storage, 1]));
  for (const step of steps) {
    for (const { storage } of [...readsOf(step), step.output]) uses.set(storage, (uses.get(storage) ?? 0) + 1);
  }
  return uses;
}

function joins(products: readonly MatmulStep[], step: Step): step is MatmulStep {
  if (!hasFewRows(step)) return false;
  const last = products.at(-1);
  if (!last) return true;
  const isFed = ({ storage }: View): boolean => products.some(({ output }) => output.storage === storage);
  const fed = step.epilogue?.operands.filter(isFed) ?? [];
  const sharesLeft = sameView(step.inputs[0], last.inputs[0]);
  return sharesLeft && !step.inputs.some(isFed) && fed.every((view) => sameView(view, last.output));
}

/** Whether the products are all that needs the norm's result, and take it row for row. */
function absorbs(products: readonly MatmulStep[], norm: NormStep, uses: Uses): boolean {
  const [left] = products[0].inputs;
  const { output } = norm;
  const isLeft = left.storage === output.storage && isWhole(left) && sameShape(left.shape.slice(2), output.shape);
  const movesVectors = isAligned(norm.inputs[0]) && storesVectors(norm);
  const isOwn = isWhole(output) && uses.get(output.storage) === products.length + 1;
  return isLeft && isOwn && movesVectors && output.storage.type === 'f32';
}

/** Products of a few rows with one left factor, and the norm that gives it. */
function productBundle(steps: readonly Step[], uses: Uses): Bundle | undefined {
  const norm = steps[0].kind === 'norm' ? steps[0] : undefined;
  const products: MatmulStep[] = [];
  for (const step of steps.slice(norm ? 1 : 0)) {
    if (!joins(products, step)) break;
    products.push(step);
  }
  if (products.length !== steps.length - (norm ? 1 : 0) || (norm && !absorbs(products, norm, uses))) return undefined;
  return { count: steps.length, write: (kernel) => [fewRowsKernel(kernel, products, norm)] };
}

/** Appends, and the maps just before them. */
function appendBundle(steps: readonly Step[], uses: Uses): Bundle | undefined {
  if (steps.at(-1)?.kind !== 'append') return undefined;
  const parts: AppendPart[] = [];
  for (const step of steps) {
    const { format } = step.output.storage;
    // A copy of halves keeps its bits only in a dispatch of its own.
    const isMap = step.kind === 'map' && isDense(step.output) && movingBits(step) === step;
    if ((isNarrow(format) && format !== 'f16') || !(step.kind === 'append' || isMap)) return undefined;
    const tokens = step.kind === 'append' ? step.inputs[0].storage : undefined;
    const place = parts.findIndex(
      ({ step: { kind, output } }) =>
        kind === 'map' && output.storage === tokens && isWhole(output) && uses.get(tokens) === 2,
    );
    const producer = place < 0 ? undefined : (parts.splice(place, 1)[0].step as MapStep);
    parts.push({ step: step as AppendStep | MapStep, producer });
  }
  const written = new Set(parts.map(({ step }) => step.output.storage));
  const dependsOnPart = steps.flatMap(readsOf).some(({ storage }) => written.has(storage));
  const readsProduced = parts.some(({ producer }) =>
    producer?.inputs.some(({ storage }) => steps.some(({ output }) => output.storage === storage)),
  );
  if (written.size < parts.length || dependsOnPart || readsProduced) return undefined;
  const moving = parts.map((part) => (part.producer ? part : { step: movingBits(part.step) as AppendStep | MapStep }));
  return { count: steps.length, write: (kernel) => appendKernel(kernel, moving) };
}

/** Steps that give scalars, and at most one other map, which none of them reads. */
function scalarBundle(steps: readonly Step[], uses: Uses): Bundle | undefined {
  const scalars = steps.filter(givesScalar) as (MapStep | ReduceStep)[];
  const [map, ...others] = steps.filter((step) => !givesScalar(step));
  const reads = steps.flatMap(readsOf).map(({ storage }) => storage);
  const countReads = (storage: Storage): number => reads.filter((read) => read === storage).length;
  const fits = !map || (mayFollowScalars(map) && countReads(map.output.storage) === 0);
  if (!fits || others.length > 0) return undefined;
  const isNeededLater = (storage: Storage): boolean => uses.get(storage) !== countReads(storage) + 1;
  return {
    count: steps.length,
    write: (kernel) => [scalarsKernel(kernel, scalars, map as MapStep | undefined, isNeededLater)],
  };
}

/** The bundles that begin at a step, the longest first. A device may have too few bindings for the long ones. */
export function* bundlesAt(steps: readonly Step[], start: number, uses: Uses): Generator<Bundle> {
  const first = steps[start];
  const hasScalars = givesScalar(first);
  if (!(hasScalars || first.kind === 'norm' || first.kind === 'map' || first.kind === 'append' || hasFewRows(first)))
    return;
  const most = hasScalars ? MOST_STEPS_WITH_SCALARS : MOST_STEPS;
  for (let end = Math.min(steps.length, start + most); end > start + 1; end--) {
    const run = steps.slice(start, end);
    const bundle = hasScalars ? scalarBundle(run, uses) : (productBundle(run, uses) ?? appendBundle(run, uses));
    if (bundle) yield bundle;
  }
}
