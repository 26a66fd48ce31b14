import { createModel, createReferenceBackend, type Graph } from '@tensel/graph';
import type { Backend, Plan } from '@tensel/ir/internal';
import type { Tensor } from 'tensel';

/** The plans that a backend is given for one run. */
export async function plansOf(graph: Graph, inputs: Record<string, Tensor>): Promise<Plan[]> {
  const reference = createReferenceBackend();
  const plans: Plan[] = [];
  const compile: Backend['compile'] = (plan, ...rest) => {
    plans.push(plan as Plan);
    return reference.compile(plan, ...rest);
  };
  await (await createModel(graph, { ...reference, compile })).run(inputs);
  return plans;
}
