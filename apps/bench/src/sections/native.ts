// Machine code beside onnxruntime-node.
import { cpus } from 'node:os';
import * as native from 'onnxruntime-node';
import { load } from 'tensel';
import { type Architecture, withArchitectures } from '../architectures.ts';
import { LENGTHS, peerSteps, type Step, scriptOf, tenselSteps } from '../loops.ts';
import { subjects } from '../models.ts';
import { race } from '../race.ts';
import { printTable, ratio } from '../table.ts';
import { geometricMean, median, timeOnce } from '../timing.ts';

const PEER = 'onnxruntime-node';
const WARM_UP_RUNS = 2;

function printLeads(title: string, times: readonly [name: string, ours: number, theirs: number][]): void {
  const rows = times.map(([name, ours, theirs]) => ({
    Model: name,
    Tensel: ours,
    [PEER]: theirs,
    Lead: ratio(theirs / ours),
  }));
  printTable(`${cpus()[0].model}, Node ${process.versions.node}, ${title}`, rows);
  const leads = times.map(([, ours, theirs]) => theirs / ours);
  console.log(`\nGeometric mean: ${ratio(geometricMean(leads))}. The least: ${ratio(Math.min(...leads))}`);
}

export async function benchNativeVision(): Promise<void> {
  for (const threads of [1, 2]) {
    const times: [string, number, number][] = [];
    for (const { name, open } of subjects.filter(({ isHeadline }) => isHeadline)) {
      const { milliseconds } = await race(await open(), threads, { [PEER]: native }, 'x64');
      times.push([name, milliseconds.tensel, milliseconds[PEER]]);
    }
    printLeads(`${threads} thread(s), median ms.`, times);
  }
}

function runsOf({ loop }: Architecture): number {
  return WARM_UP_RUNS + (loop === 'lengths' ? 2 * LENGTHS : loop ? 60 : 7);
}

/** The two alternate run by run. The section `agreement` compares their results. */
export function benchNativeModels(): Promise<void> {
  return withArchitectures(async (builder, folder) => {
    const times: [string, number, number][] = [];
    for (const name of builder.names()) {
      const architecture = builder.build(name, folder);
      await using model = await load(architecture.path, { backend: 'cpu', target: 'x64', threads: 1 });
      const session = await native.InferenceSession.create(architecture.path, {
        intraOpNumThreads: 1,
        logSeverityLevel: 3,
      });
      const steps: Step[] = [tenselSteps(model, architecture), peerSteps(native, session)];
      const lists: number[][] = [[], []];
      for (const inputs of scriptOf(architecture, builder, runsOf(architecture))) {
        for (const [side, step] of steps.entries()) lists[side].push(await timeOnce(() => step(inputs)));
      }
      await session.release();
      const [ours, theirs] = lists.map((list) => median(list.slice(WARM_UP_RUNS)));
      times.push([name, ours, theirs]);
    }
    printLeads('one thread, median ms for a step.', times);
  });
}
