// Merges a map with the step that feeds it, where nothing else needs what lies between them.
import {
  countCalls,
  type Expression,
  isWhole,
  type MapStep,
  operand,
  readsOf,
  restride,
  type Shape,
  type Storage,
  sameView,
  substitute,
  takesEpilogue,
  type View,
} from '@tensel/ops/internal';
import type { PlannedStep } from './plan.ts';

// WebGPU binds 8 storage buffers by default, and long expressions spill registers.
const MAX_READS = 7;
const MAX_CALLS = 64;

type PlannedMap = PlannedStep & MapStep;
type Merge = (producer: PlannedStep, consumer: PlannedMap) => PlannedStep | undefined;

function restrideAll(views: readonly View[], shape: Shape): View[] | undefined {
  const results = views.map((view) => restride(view, shape));
  return results.every((view) => view !== undefined) ? results : undefined;
}

/** The consumer's expression with `produced` in the place of `between`. Its other inputs are added to `operands`. */
function compose(
  consumer: MapStep,
  inputs: readonly View[],
  between: Storage,
  produced: Expression,
  operands: View[],
  firstIndex: number,
): Expression | undefined {
  const terms = inputs.map((view) => {
    if (view.storage === between) return produced;
    const found = operands.findIndex((other) => sameView(view, other));
    return operand(firstIndex + (found < 0 ? operands.push(view) - 1 : found), view.storage.type);
  });
  const expression = substitute(consumer.expression, terms);
  return countCalls(expression) <= MAX_CALLS ? expression : undefined;
}

function originsOf({ origins }: PlannedStep, consumer: PlannedStep): PlannedStep['origins'] {
  return origins.concat(consumer.origins.filter((origin) => !origins.includes(origin)));
}

const mergeMaps: Merge = (producer, consumer) => {
  if (producer.kind !== 'map') return undefined;
  for (const { shape } of [consumer.output, producer.output]) {
    const inputs = restrideAll(producer.inputs, shape);
    const views = restrideAll([consumer.output, ...consumer.inputs], shape);
    if (!inputs || !views) continue;
    const expression = compose(consumer, views.slice(1), producer.output.storage, producer.expression, inputs, 0);
    return expression && { kind: 'map', inputs, output: views[0], expression, origins: originsOf(producer, consumer) };
  }
  return undefined;
};

const mergeEpilogue: Merge = (producer, consumer) => {
  if (!takesEpilogue(producer)) return undefined;
  const { storage, shape } = producer.output;
  const views = restrideAll([consumer.output, ...consumer.inputs], shape);
  const fits = (view: View): boolean =>
    view.storage.type === storage.type && (shape[1] === 1 || view.strides[1] === 0 || view.strides[1] === 1);
  if (!views?.every(fits)) return undefined;
  const operands = [...(producer.epilogue?.operands ?? [])];
  const produced = producer.epilogue?.expression ?? operand(0, storage.type);
  const expression = compose(consumer, views.slice(1), storage, produced, operands, 1);
  return (
    expression &&
    Object.assign({}, producer, {
      output: views[0],
      epilogue: { expression, operands },
      origins: originsOf(producer, consumer),
    })
  );
};

function mergeAll(steps: readonly PlannedStep[], outputs: readonly Storage[], merge: Merge): PlannedStep[] {
  const list: (PlannedStep | undefined)[] = [...steps];
  const readers = new Map<Storage, Set<number>>(outputs.map((storage) => [storage, new Set([-1])]));
  const writers = new Map<Storage, number[]>();
  steps.forEach((step, index) => {
    for (const { storage } of readsOf(step)) readers.set(storage, (readers.get(storage) ?? new Set()).add(index));
    const indices = writers.get(step.output.storage);
    if (indices) indices.push(index);
    else writers.set(step.output.storage, [index]);
  });

  const absorbProducer = (consumer: PlannedMap, index: number): PlannedStep | undefined => {
    const candidates: number[] = [];
    for (const { storage } of consumer.inputs) {
      const written = writers.get(storage);
      if (written?.length !== 1 || readers.get(storage)?.size !== 1) continue;
      if (consumer.inputs.every((view) => view.storage !== storage || isWhole(view))) candidates.push(written[0]);
    }
    // The latest producer moves least, so its inputs live shortest.
    for (const from of candidates.sort((a, b) => b - a)) {
      const producer = list[from] as PlannedStep;
      const merged = isWhole(producer.output) ? merge(producer, consumer) : undefined;
      if (!merged || readsOf(merged).length > MAX_READS) continue;
      for (const { storage } of readsOf(producer)) readers.get(storage)?.add(index).delete(from);
      list[from] = undefined;
      return merged;
    }
    return undefined;
  };

  for (let index = 0; index < list.length; index++) {
    for (let step = list[index]; step?.kind === 'map'; ) {
      step = absorbProducer(step, index);
      if (step) list[index] = step;
    }
  }
  return list.filter((step) => step !== undefined);
}

function dropUnused(steps: readonly PlannedStep[], outputs: readonly Storage[]): PlannedStep[] {
  const needed = new Set(outputs);
  const kept = steps.toReversed().filter((step) => {
    if (!needed.has(step.output.storage)) return false;
    for (const { storage } of readsOf(step)) needed.add(storage);
    return true;
  });
  return kept.reverse();
}

export function fuse(steps: readonly PlannedStep[], outputs: readonly Storage[]): PlannedStep[] {
  // Maps go first: an activation that reads its input twice must be one step before it can be an epilogue.
  return mergeAll(mergeAll(dropUnused(steps, outputs), outputs, mergeMaps), outputs, mergeEpilogue);
}
