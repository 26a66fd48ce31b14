// A user's program that is compiled to CommonJS.
import { createGraph, load, type Model, TenselError } from 'tensel';

const graph = createGraph();
const loading: Promise<Model> = load(graph.build({ y: graph.apply('neg', [graph.input('x', 'float32')]) }));
loading.then(async (model) => {
  const { y } = await model.run({ x: { data: Float32Array.of(2), shape: [1] } });
  const error = await model.run({}).catch((reason: TenselError) => reason);
  console.log(y.data[0], error instanceof TenselError);
});
