import { Worker } from 'node:worker_threads';
import * as native from 'onnxruntime-node';
import * as web from 'onnxruntime-web';
import { type Subject, subjects } from '../models.ts';
import { measurePeak } from '../peak.ts';
import { type RaceResult, race } from '../race.ts';
import { printRaces, WEB_PEER } from '../report.ts';

/** onnxruntime-web takes its number of threads once in a process. */
export async function benchModels(threads: number, busyThreads = 0): Promise<void> {
  web.env.wasm.numThreads = threads;
  const peak = await measurePeak();
  for (let count = 0; count < busyThreads; count++) new Worker('for (;;);', { eval: true }).unref();
  const races: [Subject, RaceResult][] = [];
  for (const subject of subjects) {
    races.push([subject, await race(await subject.open(), threads, { [WEB_PEER]: web, 'onnxruntime-node': native })]);
  }
  const company = busyThreads > 0 ? ` beside ${busyThreads} busy thread(s)` : '';
  printRaces(`Node ${process.versions.node}${company}`, threads, peak, races);
}
