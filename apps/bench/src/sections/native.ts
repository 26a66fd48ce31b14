// Machine code beside onnxruntime-node.
import { cpus } from 'node:os';
import * as native from 'onnxruntime-node';
import { load } from 'tensel';
import { type Architecture, withArchitectures } from '../architectures.ts';
import { printLead, threadsText } from '../leads.ts';
import { LENGTHS, peerSteps, type Step, scriptOf, tenselSteps } from '../loops.ts';
import { subjects } from '../models.ts';
import { race } from '../race.ts';
import { printTable, ratio } from '../table.ts';
import { median, timeOnce } from '../timing.ts';

const PEER = 'onnxruntime-node';
const WARM_UP_RUNS = 2;

function printLeads(
  subject: string,
  threads: number,
  times: readonly [name: string, ours: number, theirs: number][],
): void {
  const rows = times.map(([name, ours, theirs]) => ({
    Model: name,
    Tensel: ours,
    [PEER]: theirs,
    Lead: ratio(theirs / ours),
  }));
  printTable(`${cpus()[0].model}, Node ${process.versions.node}, ${threadsText(threads)}, median ms for a step.`, rows);
  const leads = times.map(([, ours, theirs]) => theirs / ours);
  printLead(`${leads.length} ${subject}`, `Machine code, ${threadsText(threads)}`, PEER, leads);
}

export async function benchNativeVision(): Promise<void> {
  for (const threads of [1, 2]) {
    const times: [string, number, number][] = [];
    for (const { name, open } of subjects.filter(({ isHeadline }) => isHeadline)) {
      const { milliseconds } = await race(await open(), threads, { [PEER]: native }, 'x64');
      times.push([name, milliseconds.tensel, milliseconds[PEER]]);
    }
    printLeads('vision models', threads, times);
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
    printLeads('transformers, decoders and others', 1, times);
  });
}
