import { createWasmTarget, f32x, KernelBuilder, loadVector } from '@tensel/backend-cpu/internal';
import { timeOnce } from './timing.ts';

const CHAINS = 12;
const ITERATIONS = 1_000_000;

/** The GFLOP/s of one core on independent 128-bit multiply-adds that stay in registers. */
export async function measurePeak(): Promise<number> {
  const target = createWasmTarget();
  const fn = new KernelBuilder(target);
  const data = fn.parameter('address', 'data');
  const factor = fn.let(loadVector('f32', data));
  const chains = Array.from({ length: CHAINS }, (_, index) => fn.let(loadVector('f32', data, index * fn.vectorBytes)));
  fn.for(0, ITERATIONS, 1, () => {
    for (const chain of chains) fn.set(chain, f32x.fma(chain, factor, chain));
  });
  for (const [index, chain] of chains.entries()) fn.store('f32', data, chain, index * fn.vectorBytes);
  const module = target.createModule();
  module.add(fn.finish('peak'));
  // All of a new memory is 0, and so is the address that the kernel finds there.
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1 });
  const [kernel] = (await module.compile({ memory, shared: false })).functions;
  let best = Infinity;
  for (let run = 0; run < 100; run++) best = Math.min(best, await timeOnce(() => kernel(0, 0, 0)));
  return (2 * target.lanes * CHAINS * ITERATIONS) / best / 1e6;
}
