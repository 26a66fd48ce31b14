import type { Input, Model, ProfileEntry } from 'tensel';

const BUDGET = { milliseconds: 500, runs: 5 };

/** A node may take several steps, and in a loop many turns. */
function sumByNode(steps: readonly ProfileEntry[]): ProfileEntry[] {
  const sums = new Map<string, ProfileEntry>();
  for (const [index, step] of steps.entries()) {
    const key = JSON.stringify(step.nodes.find(Boolean) ?? index);
    const sum = sums.get(key) ?? { ...step, milliseconds: 0, flops: 0, bytes: 0 };
    sums.set(key, {
      ...sum,
      nodes: [...new Set([...sum.nodes, ...step.nodes])],
      operators: [...new Set([...sum.operators, ...step.operators])],
      milliseconds: sum.milliseconds + step.milliseconds,
      flops: sum.flops + step.flops,
      bytes: sum.bytes + step.bytes,
    });
  }
  return [...sums.values()];
}

/** Profiling slows a run, so it has runs of its own. The quickest of them was disturbed least. */
export async function profileOf(
  model: Model,
  inputs: Record<string, Input>,
  signal: AbortSignal,
): Promise<ProfileEntry[]> {
  const profiles: ProfileEntry[][] = [];
  const deadline = performance.now() + BUDGET.milliseconds;
  do {
    await model.run(inputs, { signal, onProfile: (profile) => profiles.push(profile) });
  } while (profiles.length < BUDGET.runs && performance.now() < deadline);
  const totalOf = (steps: ProfileEntry[]): number => steps.reduce((sum, step) => sum + step.milliseconds, 0);
  return sumByNode(profiles.sort((a, b) => totalOf(a) - totalOf(b))[0]);
}
