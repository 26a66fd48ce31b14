import { encodeModule, FunctionBuilder, f32x4, mulAdd, v128 } from '@tensel/backend-cpu/internal';
import { timeOnce } from './timing.ts';

const CHAINS = 12;
const ITERATIONS = 1_000_000;

/** The GFLOP/s of one core on independent 128-bit multiply-adds that stay in registers. */
export async function measurePeak(): Promise<number> {
  const fn = new FunctionBuilder();
  const factor = fn.let(v128.load(0));
  const chains = Array.from({ length: CHAINS }, (_, index) => fn.let(v128.load(16 * index)));
  fn.for(0, ITERATIONS, 1, () => {
    for (const chain of chains) fn.set(chain, mulAdd(chain, factor, chain));
  });
  fn.do(
    v128.store(
      0,
      chains.reduce((a, b) => f32x4.add(a, b), v128.load(0)),
    ),
  );
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1 });
  const bytes = encodeModule({ functions: [fn.finish()], imports: [], shared: false });
  const { instance } = await WebAssembly.instantiate(bytes, { heap: { memory } });
  let best = Infinity;
  for (let run = 0; run < 100; run++) best = Math.min(best, await timeOnce(instance.exports[0] as () => void));
  return (8 * CHAINS * ITERATIONS) / best / 1e6;
}
