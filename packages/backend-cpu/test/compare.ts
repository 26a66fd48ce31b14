import { fromHalves } from '@tensel/formats';
import { createConstant, createReferenceBackend, createStorage, denseView, readsOf } from '@tensel/ir/internal';
import { sizeOf, wideArrayTypes } from '@tensel/ops/internal';
import { expectClose, near } from '@tensel/testing/compare';
import { seededRandom } from '@tensel/testing/seeded-values';
import { guardedPool } from '../../target-x64/test/guarded-heap.ts';
import { createBackendOn } from '../src/backend.ts';
import { targets, wasmTarget } from './all-targets.ts';

export const random = seededRandom(7);
export const between = (low, high) => low + Math.floor(random() * (high - low + 1));
export const oneOf = (...items) => items[between(0, items.length - 1)];

const contents = new WeakMap();

export function blank(shape, type = 'f32') {
  return denseView(createStorage(type, sizeOf(shape)), shape);
}

/** A view that is given to the run, or else is a constant of the plan. */
export function filled(shape, { type = 'f32', constant = false, values } = {}) {
  const view = blank(shape, type);
  const draw = () => (type[0] === 'f' ? 2 * random() - 1 : between(type[0] === 'u' ? 0 : -9, 9));
  const list = values ?? Array.from({ length: sizeOf(shape) }, draw);
  const data = wideArrayTypes[type].from(list, type.endsWith('64') && type !== 'f64' ? BigInt : Number);
  return { ...view, storage: holding(type, data, constant) };
}

export function holding(format, data, isConstant = false) {
  const storage = createStorage(format, data.length, isConstant ? createConstant(format, data) : undefined);
  contents.set(storage, data);
  return storage;
}

export const contentsOf = (storage) => contents.get(storage);

export const planOf = (steps) => {
  const read = new Set(steps.flatMap(readsOf).map(({ storage }) => storage));
  const origins = [{ name: 'step', operator: 'Test' }];
  return {
    inputs: [...read].filter((storage) => !storage.constant),
    outputs: [...new Set(steps.map((step) => step.output.storage))],
    steps: steps.map((step) => ({ ...step, origins })),
  };
};

/** Gives the contents of each storage that is written. */
export async function runOn(backend, steps, runs = 1) {
  const plan = planOf(steps);
  const program = await backend.compile(plan, () => {});
  try {
    const data = plan.inputs.map(contentsOf);
    for (let run = 1; run < runs; run++) await program.run(data, {});
    return await program.run(data, {});
  } finally {
    program.dispose();
    await backend.dispose();
  }
}

/** Workers take no part until they have started, so with threads it is a later run that counts. */
export const onCpu = (steps, threads = 1, target = wasmTarget) =>
  runOn(
    createBackendOn(target, { threads }, target.name === 'x64' ? guardedPool() : undefined),
    steps,
    threads > 1 ? 40 : 1,
  );

/** The `tolerance` of the last step that writes a storage overrides the one for all. With `null`, values must be the same. */
export async function expectAsReference(steps, tolerance = near(2e-5), target = undefined) {
  const expected = await runOn(createReferenceBackend(), steps);
  for (const each of target ? [target] : targets) {
    expectOutputs(steps, await onCpu(steps, 1, each), expected, tolerance, each.label ?? each.name);
  }
}

function expectOutputs(steps, actual, expected, tolerance, where) {
  planOf(steps).outputs.forEach((storage, index) => {
    const step = steps.findLast(({ output }) => output.storage === storage);
    const views = [...readsOf(step), step.output].map((view) => `${view.storage.format}[${view.shape}]`);
    const label = `on ${where}, ${step.label ?? step.kind} ${JSON.stringify([step.window, step.groups, step.operation, ...views])}`;
    const valuesOf = (outputs) => (storage.format === 'f16' ? fromHalves(outputs[index]) : outputs[index]);
    expectClose(valuesOf(actual), valuesOf(expected), step.tolerance ?? tolerance, label);
  });
}
