import { readBack, submit } from '../buffers.ts';
import { BUFFER, guarded } from '../device.ts';
import { type Launch, recordPass } from '../pipelines.ts';

/** A query set holds at most 4,096 timestamps. */
const STEPS_PER_SUBMIT = 2048;

type Steps = readonly (readonly Launch[])[];

async function timeByQueries(device: GPUDevice, steps: Steps): Promise<number[]> {
  const count = 2 * steps.length;
  const querySet = device.createQuerySet({ type: 'timestamp', count });
  const resolved = device.createBuffer({ size: 8 * count, usage: BUFFER.queries | BUFFER.copySource });
  try {
    const bytes = await readBack(device, resolved.size, (encoder, target) => {
      steps.forEach((launches, step) => {
        const timestampWrites = { querySet, beginningOfPassWriteIndex: 2 * step, endOfPassWriteIndex: 2 * step + 1 };
        recordPass(encoder, launches, { timestampWrites });
      });
      encoder.resolveQuerySet(querySet, 0, count, resolved, 0);
      encoder.copyBufferToBuffer(resolved, 0, target, 0, resolved.size);
    });
    const nanoseconds = new BigInt64Array(bytes);
    return steps.map((_, step) => Math.max(0, Number(nanoseconds[2 * step + 1] - nanoseconds[2 * step])) / 1e6);
  } finally {
    querySet.destroy();
    resolved.destroy();
  }
}

async function timeByClock(device: GPUDevice, [launches]: Steps): Promise<number[]> {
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
export async function timeSteps(device: GPUDevice, steps: Steps, signal?: AbortSignal): Promise<number[]> {
  const [time, count] = device.features.has('timestamp-query') ? [timeByQueries, STEPS_PER_SUBMIT] : [timeByClock, 1];
  const timings: number[] = [];
  for (let first = 0; first < steps.length; first += count) {
    signal?.throwIfAborted();
    timings.push(...(await guarded(device, () => time(device, steps.slice(first, first + count)))));
  }
  return timings;
}
