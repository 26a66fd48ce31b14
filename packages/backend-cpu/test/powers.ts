import { createGraph } from '@tensel/graph';

/** A square matrix to the power `count + 1`. */
export function powers(count) {
  const graph = createGraph();
  const x = graph.input('x', 'float32');
  let y = x;
  for (let index = 0; index < count; index++) y = graph.apply('matmul', [y, x]);
  return graph.build({ y });
}

/** Every power of it is itself. */
export const averaging = (side) => ({ x: { shape: [side, side], data: new Float32Array(side * side).fill(1 / side) } });
