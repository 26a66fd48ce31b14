import type { Tensor } from 'tensel';

export type Random = () => number;

/** Repeatable numbers from 0 up to 1, by xorshift. */
export function seededRandom(seed: number): Random {
  let state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** Values spread evenly about `mean`, with this standard deviation. */
export function seededTensor(random: Random, shape: readonly number[], deviation = 1, mean = 0): Tensor<'float32'> {
  const data = new Float32Array(shape.reduce((a, b) => a * b, 1));
  const width = deviation * Math.sqrt(12);
  for (let index = 0; index < data.length; index++) data[index] = mean + (random() - 0.5) * width;
  return { dtype: 'float32', shape: [...shape], data };
}
