import { narrowSingles } from '@tensel/formats/internal';
import type { Program } from './backend.ts';
import { readContents } from './buffer.ts';
import { createConstant } from './constant.ts';
import { formats, isNarrow, widenElements } from './format.ts';
import type { AnyStep, Plan } from './plan.ts';
import { mapViews } from './step.ts';
import { createStorage, type Storage } from './storage.ts';
import { type View, withStorage } from './view.ts';
/** Lets a backend whose kernels know only the wide formats compile any plan. */
export async function compileWidened(
  plan: Plan<AnyStep>,
  compile: (plan: Plan<AnyStep>) => Promise<Program>,
): Promise<Program> {
  const storages = new Map<Storage, Storage>();
  const widened = (storage: Storage): Storage => {
    const { format, type, length, constant } = storage;
    if (!isNarrow(format)) return storage;
    if (!storages.has(storage)) {
      storages.set(
        storage,
        createStorage(type, length, constant && createConstant(type, widenElements(constant.read(), format))),
      );
    }
    return storages.get(storage) as Storage;
  };
  const move = (view: View): View => withStorage(view, widened(view.storage));
  const steps = plan.steps.map((step) =>
    step.kind === 'repeat'
      ? {
          ...step,
          inputs: step.inputs.map(move),
          body: step.body.map((each) => mapViews(each, move)),
          advances: new Map([...step.advances].map(([storage, elements]) => [widened(storage), elements])),
        }
      : mapViews(step, move),
  );
  const program = await compile({ inputs: plan.inputs.map(widened), outputs: plan.outputs.map(widened), steps });
  return {
    async run(inputs, options) {
      const given = plan.inputs.map(async ({ format }, index) =>
        isNarrow(format) ? widenElements(await readContents(inputs[index]), format) : inputs[index],
      );
      const keep = plan.outputs.map(({ format }, index) => !isNarrow(format) && Boolean(options.keep?.[index]));
      const outputs = await program.run(await Promise.all(given), { ...options, keep });
      return plan.outputs.map(({ format }, index) => {
        if (format === 'f16') return narrowSingles(outputs[index] as Float32Array);
        return isNarrow(format) ? new formats[format].array(outputs[index] as never) : outputs[index];
      });
    },
    dispose: () => program.dispose(),
  };
}
