// Loaded before every test file: whatever plan a test brings about is verified, and frozen so that nothing can change it.
import { vi } from 'vitest';

function freeze(value) {
  const isPlain = Array.isArray(value) || value?.constructor === Object;
  if (isPlain && !Object.isFrozen(value)) Object.values(Object.freeze(value)).forEach(freeze);
}

vi.mock('../src/plan/stage.ts', async (importOriginal) => {
  const original = await importOriginal();
  const { verifyPlan } = await import('@tensel/ir/internal');
  return {
    ...original,
    async planStage(request) {
      const stage = await original.planStage(request);
      verifyPlan(stage.plan);
      freeze(stage.plan);
      return stage;
    },
  };
});
