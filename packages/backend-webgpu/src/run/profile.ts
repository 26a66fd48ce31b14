import { readBack, submit } from '../buffers.ts';
import { BUFFER, guarded } from '../device.ts';
import { type Launch, recordPass } from '../pipelines.ts';
import { inSubmits, type Weighed } from './submits.ts';

/** A query set holds at most 4,096 timestamps. */
const PASSES_PER_SUBMIT = 2048;

type Passes = readonly (readonly Launch[])[];

async function timeByQueries(device: GPUDevice, passes: Passes): Promise<number[]> {
  const count = 2 * passes.length;
  const querySet = device.createQuerySet({ type: 'timestamp', count });
  const resolved = device.createBuffer({ size: 8 * count, usage: BUFFER.queries | BUFFER.copySource });
  try {
    const bytes = await readBack(device, resolved.size, (encoder, target) => {
      passes.forEach((launches, pass) => {
        const timestampWrites = { querySet, beginningOfPassWriteIndex: 2 * pass, endOfPassWriteIndex: 2 * pass + 1 };
        recordPass(encoder, launches, { timestampWrites });
      });
      encoder.resolveQuerySet(querySet, 0, count, resolved, 0);
      encoder.copyBufferToBuffer(resolved, 0, target, 0, resolved.size);
    });
    const nanoseconds = new BigInt64Array(bytes);
    return passes.map((_, pass) => Math.max(0, Number(nanoseconds[2 * pass + 1] - nanoseconds[2 * pass])) / 1e6);
  } finally {
    querySet.destroy();
    resolved.destroy();
  }
}

async function timeByClock(device: GPUDevice, [launches]: Passes): Promise<number[]> {
  // Earlier work is no part of this step.
  await device.queue.onSubmittedWorkDone();
  const start = performance.now();
  return guarded(device, async () => {
    submit(device, (encoder) => recordPass(encoder, launches));
    await device.queue.onSubmittedWorkDone();
    return [performance.now() - start];
  });
}

/** Runs the steps, and gives the milliseconds that each took. Without timestamp queries these include a submit. */
export async function timeSteps(
  device: GPUDevice,
  steps: readonly (readonly Weighed<Launch>[])[],
  signal?: AbortSignal,
): Promise<number[]> {
  const [time, most] = device.features.has('timestamp-query') ? [timeByQueries, PASSES_PER_SUBMIT] : [timeByClock, 1];
  const passes = steps.flatMap((own, step) =>
    inSubmits(own).map((launches) => ({ step, launches, work: launches.reduce((sum, { work }) => sum + work, 0) })),
  );
  const timings = steps.map(() => 0);
  for (const together of passes.length > 0 ? inSubmits(passes, most) : []) {
    signal?.throwIfAborted();
    const times = await guarded(device, () =>
      time(
        device,
        together.map(({ launches }) => launches),
      ),
    );
    for (const [index, { step }] of together.entries()) timings[step] += times[index];
  }
  return timings;
}
