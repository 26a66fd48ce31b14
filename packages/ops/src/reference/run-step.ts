import type { Step } from '../step.ts';
import type { Arrays } from './arrays.ts';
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
};

/** Runs a step in plain JavaScript: slow, and the meaning that every backend is held to. */
export function runStep(step: Step, arrays: Arrays): void {
  (runners[step.kind] as Runner<Step['kind']>)(step, arrays);
}
