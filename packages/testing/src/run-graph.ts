import type { GraphBuilder, Ref } from '@tensel/graph';
import { type BackendName, createGraph, load, type Tensor } from 'tensel';

/** Builds a graph with one input for each tensor, runs it once, and returns its outputs in order. */
export async function runGraph(
  backend: BackendName,
  tensors: readonly Tensor[],
  build: (graph: GraphBuilder, inputs: Ref[]) => Ref[],
): Promise<Tensor[]> {
  const graph = createGraph();
  const inputs = tensors.map(({ dtype, shape }, index) => graph.input(`input${index}`, dtype, shape));
  const outputs = build(graph, inputs).map((ref, index) => [`output${index}`, ref] as const);
  const model = await load(graph.build(outputs), { backend, threads: 1 });
  try {
    const results = await model.run(Object.fromEntries(tensors.map((tensor, index) => [`input${index}`, tensor])));
    return outputs.map(([name]) => results[name] as Tensor);
  } finally {
    await model.dispose();
  }
}
