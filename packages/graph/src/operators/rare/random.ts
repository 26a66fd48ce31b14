import { checkShape, type Scalar, sizeOf, type WideTensor } from '@tensel/ops/internal';
import type { Implementations } from '../operator.ts';
import type { Drawing, randomSignatures } from './signatures/random.ts';

function draw([given]: WideTensor[], { distribution, seed }: Drawing): WideTensor[] {
  const shape = Array.from(given.data as ArrayLike<Scalar>, Number);
  checkShape(shape, 4);
  let [state] = new Int32Array(Float32Array.of(seed ?? Math.random()).buffer);
  // A counter through a mixing function, cut to the 24 bits that float32 holds.
  const uniform = (): number => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    return (Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 8) / 2 ** 24;
  };
  const normal = (): number => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
  const data = new Float32Array(sizeOf(shape)).map(distribution === 'normal' ? normal : uniform);
  return [{ dtype: 'float32', shape, data }];
}

export const randomOperators: Implementations<typeof randomSignatures> = {
  random: { run: draw },
};
