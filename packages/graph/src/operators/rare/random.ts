import { checkShape, type Scalar, sizeOf, type WideTensor } from '@tensel/ops/internal';
import type { Implementations } from '../operator.ts';
import { type HostWork, onHost } from './on-host.ts';
import { inPieces } from './pieces.ts';
import type { Drawing, randomSignatures } from './signatures/random.ts';

function* draw([given]: WideTensor[], { distribution, seed }: Drawing): HostWork {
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
  const next = distribution === 'normal' ? normal : uniform;
  const data = new Float32Array(sizeOf(shape));
  yield* inPieces(data.length, (start, end) => {
    for (let index = start; index < end; index++) data[index] = next();
  });
  return [{ dtype: 'float32', shape, data }];
}

export const randomOperators: Implementations<typeof randomSignatures> = {
  random: onHost(draw),
};
