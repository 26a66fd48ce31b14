import { seededRandom, seededTensor } from '@tensel/testing/seeded-values';
import { createGraph } from '../../tensel/src/index.ts';

/** `y` is `x`, unchanged. */
export function passThrough(dtype = 'float32', shape = null) {
  const graph = createGraph();
  return graph.build({ y: graph.input('x', dtype, shape) });
}

/** From `x` `[1, 3, height, width]` to `y`: convolutions, a squeeze and excitation, and attention along the width. */
export function textLineNetwork(channels = 16) {
  const random = seededRandom(1);
  const graph = createGraph();
  const weights = (...shape) => graph.constant(seededTensor(random, shape, 0.2));
  const x = graph.input('x', 'float32', [1, 3, null, null]);
  const stem = graph.apply('relu', [graph.apply('conv', [x, weights(channels, 3, 3, 3), weights(channels)])]);
  const deep = graph.apply('conv', [stem, weights(channels, 1, 3, 3)], { groups: channels });
  const pooled = graph.apply('globalPool', [deep], { operation: 'mean' });
  const gate = graph.apply('sigmoid', [graph.apply('conv', [pooled, weights(channels, channels, 1, 1)])]);
  const columns = graph.apply('reduce', [graph.apply('mul', [deep, gate]), [2]], { operation: 'mean' });
  const tokens = graph.apply('transpose', [columns, [0, 2, 1]]);
  const attention = graph.apply('softmax', [graph.apply('matmul', [tokens, columns])], { axis: 2 });
  return graph.build({ y: graph.apply('matmul', [attention, tokens]) });
}

export const lineOf = (width: number, height = 8) => ({ x: seededTensor(seededRandom(width), [1, 3, height, width]) });

export function noisePixels(width: number, height: number, isOpaque = false) {
  const random = seededRandom(width);
  const data = Uint8ClampedArray.from({ length: 4 * width * height }, (_, index) =>
    isOpaque && index % 4 === 3 ? 255 : 256 * random(),
  );
  return { data, width, height };
}
