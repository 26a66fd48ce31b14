// Finds runs of steps that one dispatch can do. A decoder's token is hundreds of steps that each take less time than a dispatch.
import {
  isDense,
  isNarrow,
  isWhole,
  type MapStep,
  type MatmulStep,
  type NormStep,
  type Plan,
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
import { fewRowsKernel, hasFewRows } from './products/few-rows.ts';

const MOST_STEPS = 4;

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
  return isLeft && isOwn && movesVectors && output.storage.format === 'f32';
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
    // Copies of halves keep their bits only in a dispatch of their own.
    const keepsBits =
      !isNarrow(step.output.storage.format) || (step.kind === 'append' && step.inputs[0].storage.format === 'f32');
    if (!keepsBits || !(step.kind === 'append' || (step.kind === 'map' && isDense(step.output)))) return undefined;
    const tokens = step.kind === 'append' ? step.inputs[0].storage : undefined;
    const place = parts.findIndex(
      ({ step: { kind, output } }) =>
        kind === 'map' && output.storage === tokens && isWhole(output) && uses.get(tokens) === 2,
    );
    const producer = place < 0 ? undefined : (parts.splice(place, 1)[0].step as MapStep);
    parts.push({ step, producer });
  }
  const written = new Set(parts.map(({ step }) => step.output.storage));
  const dependsOnPart = steps.flatMap(readsOf).some(({ storage }) => written.has(storage));
  const readsProduced = parts.some(({ producer }) =>
    producer?.inputs.some(({ storage }) => steps.some(({ output }) => output.storage === storage)),
  );
  if (written.size < parts.length || dependsOnPart || readsProduced) return undefined;
  return { count: steps.length, write: (kernel) => appendKernel(kernel, parts) };
}

/** The bundles that begin at a step, the longest first. A device may have too few bindings for the long ones. */
export function* bundlesAt(steps: readonly Step[], start: number, uses: Uses): Generator<Bundle> {
  const first = steps[start];
  if (!(first.kind === 'norm' || first.kind === 'map' || first.kind === 'append' || hasFewRows(first))) return;
  for (let end = Math.min(steps.length, start + MOST_STEPS); end > start + 1; end--) {
    const run = steps.slice(start, end);
    const bundle = productBundle(run, uses) ?? appendBundle(run, uses);
    if (bundle) yield bundle;
  }
}
