import { createConstant, dtypeFormats } from '@tensel/ir/internal';
import type { Graph } from '../graph.ts';
import type { RunGraph } from '../operators/operator.ts';
import { RunTensor } from '../run-tensor.ts';

/**
 * Runs a small body whose shapes change with every token, such as the arithmetic of masks and positions. Its inputs are
 * given as known values, so nearly all of it folds, and no kernel is scheduled. Its results are given as unknown ones,
 * so that the plans after it depend on their shapes alone.
 */
export async function evaluateOnce(
  inputs: RunTensor[],
  { body }: { body: Graph },
  runGraph: RunGraph,
  signal?: AbortSignal,
): Promise<RunTensor[]> {
  const known = inputs.map(async (tensor) => {
    const { dtype, shape, data } = await tensor.read(signal);
    return new RunTensor(dtype, shape, createConstant(dtypeFormats[dtype], data));
  });
  const results = await runGraph(body, await Promise.all(known), { keepsPlans: false });
  return results.map((tensor) => tensor.asVariable());
}
