import { createConstant, createReferenceBackend, createStorage, denseView, readsOf } from '@tensel/ir/internal';
import { sizeOf, wideArrayTypes } from '@tensel/ops/internal';
import { expectClose, near } from '@tensel/testing/compare';
import { seededRandom } from '@tensel/testing/seeded-values';
import { createCpuBackend } from '../src/backend.ts';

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
  if (constant) view.storage.constant = createConstant(type, data);
  contents.set(view.storage, data);
  return view;
}

export async function runOn(backend, steps, runs = 1) {
  const read = new Set(steps.flatMap(readsOf).map(({ storage }) => storage));
  const inputs = [...read].filter((storage) => !storage.constant);
  const origins = [{ name: 'step', operator: 'Test' }];
  const outputs = steps.map((step) => step.output.storage);
  const program = await backend.compile(
    { inputs, outputs, steps: steps.map((step) => ({ ...step, origins })) },
    () => {},
  );
  try {
    const data = inputs.map((storage) => contents.get(storage));
    for (let run = 1; run < runs; run++) await program.run(data, {});
    return await program.run(data, {});
  } finally {
    program.dispose();
    await backend.dispose();
  }
}

/** Workers take no part until they have started, so with threads it is a later run that counts. */
export const onCpu = (steps, threads = 1) => runOn(createCpuBackend({ threads }), steps, threads > 1 ? 40 : 1);

/** A step's own `tolerance` overrides the one for all. With `null`, values must be the same. */
export async function expectAsReference(steps, tolerance = near(2e-5)) {
  const [actual, expected] = [await onCpu(steps), await runOn(createReferenceBackend(), steps)];
  steps.forEach((step, index) => {
    const shapes = JSON.stringify([step.window, step.groups, step.operation, ...step.inputs.map(({ shape }) => shape)]);
    expectClose(actual[index], expected[index], step.tolerance ?? tolerance, `${step.label ?? step.kind} ${shapes}`);
  });
}
