import { narrowSingles, widenHalves } from '@tensel/formats/internal';
import { sizeOf } from '@tensel/ops/internal';
import { mapViews, readsOf, type Step } from '../step.ts';
import { createStorage, type Storage } from '../storage.ts';
import { createView, spanOf, type View } from '../view.ts';
import type { Arrays } from './arrays.ts';
import { runAppend, runAttention } from './attention.ts';
import { copyElements } from './copy.ts';
import { runForest } from './forest.ts';
import { runGather, runResample, runScatter } from './indexing.ts';
import { runMap } from './map.ts';
import { runConv, runMatmul, runPool } from './products.ts';
import { runNorm, runReduce, runScan, runSoftmax, runTopK } from './reductions.ts';

type Runner<Kind extends Step['kind']> = (step: Extract<Step, { kind: Kind }>, arrays: Arrays) => void;

const runners: { [Kind in Step['kind']]: Runner<Kind> } = {
  map: runMap,
  conv: runConv,
  pool: runPool,
  matmul: runMatmul,
  reduce: runReduce,
  softmax: runSoftmax,
  norm: runNorm,
  resample: runResample,
  gather: runGather,
  scatter: runScatter,
  scan: runScan,
  topK: runTopK,
  attention: runAttention,
  append: runAppend,
  forest: runForest,
};

const holdsHalves = ({ storage }: View): boolean => storage.format === 'f16';

function runDirectly(step: Step, arrays: Arrays): void {
  (runners[step.kind] as Runner<Step['kind']>)(step, arrays);
}

/** JavaScript has no array of halves, so the step works on float32 copies of the parts that it reaches. */
function runOnSingles(step: Step, arrays: Arrays): void {
  const singles = new Map<Storage, Float32Array>();
  const halvesOf = (view: View): Uint16Array => {
    const [first, last] = spanOf(view);
    return arrays(view.storage).subarray(first, last + 1) as Uint16Array;
  };
  const widened = mapViews(step, (view) => {
    if (!holdsHalves(view) || sizeOf(view.shape) === 0) return view;
    const data = widenHalves(halvesOf(view));
    const storage = createStorage('f32', data.length);
    singles.set(storage, data);
    return createView(storage, view.shape, view.strides, view.offset - spanOf(view)[0]);
  });
  runDirectly(widened, (storage) => singles.get(storage) ?? arrays(storage));
  const result = singles.get(widened.output.storage);
  if (result) halvesOf(step.output).set(narrowSingles(result));
}

/** Runs a step in plain JavaScript: slow, and the meaning that every backend is held to. */
export function runStep(step: Step, arrays: Arrays): void {
  const { inputs, output } = step;
  // A step that only moves elements need not know what their bits mean.
  const keepsFormat = inputs[0]?.storage.format === output.storage.format;
  if (keepsFormat && step.kind === 'map' && step.expression.kind === 'operand' && step.expression.index === 0) {
    copyElements(arrays(inputs[0].storage), inputs[0], arrays(output.storage), output);
  } else if (keepsFormat && (step.kind === 'gather' || step.kind === 'append')) {
    runDirectly(step, arrays);
  } else if (holdsHalves(output) || readsOf(step).some(holdsHalves)) {
    runOnSingles(step, arrays);
  } else {
    runDirectly(step, arrays);
  }
}
