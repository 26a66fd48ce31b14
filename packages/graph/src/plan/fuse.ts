// The fuser. It merges a map with the step that feeds it, where nothing else needs what lies between them. What no longer
// is stored is no longer narrowed either, so a fused float16 value keeps the precision of float32.
import {
  type AnyStep,
  isByteFormat,
  isWhole,
  type MapStep,
  type PlannedStep,
  readsOf,
  restride,
  type Storage,
  sameView,
  takesEpilogue,
  type View,
} from '@tensel/ir/internal';
import { bytesOf, countCalls, type Expression, operand, type Shape, substitute } from '@tensel/ops/internal';
import { withoutRoundTrips } from './round-trips.ts';

// WebGPU binds 8 storage buffers by default, and long expressions spill registers.
const MAX_READS = 7;
const MAX_CALLS = 64;

type PlannedMap = PlannedStep & MapStep;
type Merge = (producer: AnyStep, consumer: PlannedMap) => AnyStep | undefined;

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
  const joined = substitute(consumer.expression, terms);
  const expression = isByteFormat(between.format) ? withoutRoundTrips(joined) : joined;
  return countCalls(expression) <= MAX_CALLS ? expression : undefined;
}

function originsOf({ origins }: AnyStep, consumer: AnyStep): AnyStep['origins'] {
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
    bytesOf(view.storage.type) === bytesOf(storage.type) &&
    (shape[1] === 1 || view.strides[1] === 0 || view.strides[1] === 1);
  if (!views?.every(fits)) return undefined;
  const operands = [...(producer.epilogue?.operands ?? [])];
  const produced = producer.epilogue?.expression ?? operand(0, storage.type);
  const expression = compose(consumer, views.slice(1), storage, produced, operands, 1);
  const origins = originsOf(producer, consumer);
  return expression && { ...producer, output: views[0], epilogue: { expression, operands }, origins };
};

interface Usage {
  /** How many views of it are read. Being an output counts as one. */
  reads: number;
  /** The index of the step that writes it, or `SEVERAL`. */
  writer: number | undefined;
}

const SEVERAL = -1;

/** Also drops the steps whose results are not needed. */
export function fuse(steps: readonly AnyStep[], outputs: readonly Storage[]): AnyStep[] {
  const list: (AnyStep | undefined)[] = steps.slice();
  const usages = new Map<Storage, Usage>(outputs.map((storage) => [storage, { reads: 1, writer: undefined }]));
  const countReads = (step: AnyStep, change: number): void => {
    const reads = readsOf(step);
    for (let index = 0; index < reads.length; index++) {
      const { storage } = reads[index];
      if (storage.constant) continue;
      const usage = usages.get(storage);
      if (usage) usage.reads += change;
      else usages.set(storage, { reads: change, writer: undefined });
    }
  };
  for (let index = steps.length - 1; index >= 0; index--) {
    const usage = usages.get(steps[index].output.storage);
    if (usage) {
      usage.writer = usage.writer === undefined ? index : SEVERAL;
      countReads(steps[index], 1);
    } else {
      list[index] = undefined;
    }
  }

  /** Such a map belongs in the product's epilogue. Its reader may have a second one, and then could join neither. */
  const requantizesSums = (step: AnyStep): boolean =>
    step.kind === 'map' &&
    isByteFormat(step.output.storage.format) &&
    step.inputs.some(({ storage }) => {
      const writer = list[usages.get(storage)?.writer ?? SEVERAL];
      return storage.format === 'i32' && writer !== undefined && takesEpilogue(writer);
    });

  const absorbProducer = (consumer: PlannedMap, merge: Merge): AnyStep | undefined => {
    const candidates: number[] = [];
    consumer.inputs.forEach(({ storage }) => {
      const { reads, writer = SEVERAL } = usages.get(storage) ?? {};
      const own = consumer.inputs.filter((view) => view.storage === storage);
      if (writer !== SEVERAL && reads === own.length && own.every(isWhole)) candidates.push(writer);
    });
    // The latest producer moves least, so its inputs live shortest.
    for (const from of candidates.sort((a, b) => b - a)) {
      const producer = list[from] as AnyStep;
      const merged = isWhole(producer.output) && !requantizesSums(producer) ? merge(producer, consumer) : undefined;
      if (!merged || readsOf(merged).length > MAX_READS) continue;
      countReads(producer, -1);
      countReads(consumer, -1);
      countReads(merged, 1);
      list[from] = undefined;
      return merged;
    }
    return undefined;
  };

  // Maps go first: an activation that reads its input twice must be one step before it can be an epilogue.
  for (const merge of [mergeMaps, mergeEpilogue]) {
    for (let index = 0; index < list.length; index++) {
      for (let step = list[index]; step?.kind === 'map'; ) {
        step = absorbProducer(step, merge);
        if (step) list[index] = step;
      }
    }
  }
  return list.filter((step) => step !== undefined);
}
