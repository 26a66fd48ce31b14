import { createBackendOn } from '../../backend-cpu/src/backend.ts';
import { planOf } from '../../backend-cpu/test/compare.ts';

/** A target that also lists the kernels that it accepts. */
export function listing(target, kernels) {
  const createModule = () => {
    const module = target.createModule();
    return { ...module, add: (kernel) => void [module.add(kernel), kernels.push(kernel)] };
  };
  return { ...target, createModule };
}

export async function kernelsOf(steps, target) {
  const kernels = [];
  const backend = createBackendOn(listing(target, kernels), { threads: 1 });
  (await backend.compile(planOf(steps), () => {})).dispose();
  await backend.dispose();
  return kernels;
}
