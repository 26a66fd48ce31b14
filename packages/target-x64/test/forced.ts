// Stands in for the package where `TENSEL_TEST_TARGET` names `wasm` or a level, so that any suite can run on that.
// Machine code then runs between guard pages.
import { createBackendOn, createWasmTarget } from '@tensel/backend-cpu/internal';
import { availableLevels, createX64Target } from '../src/internal.ts';
import { guardedPool } from './guarded-heap.ts';

function forcedTarget(name) {
  if (name === 'wasm') return createWasmTarget();
  const level = availableLevels().find((each) => each.name === name);
  if (!level) throw new Error(`TENSEL_TEST_TARGET is ${name}, which this processor does not run`);
  return createX64Target(level);
}

export const createX64Backend = (options) => {
  const target = forcedTarget(process.env.TENSEL_TEST_TARGET);
  return createBackendOn(target, options, target.name === 'x64' ? guardedPool() : undefined);
};
