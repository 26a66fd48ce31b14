import { load, type ProfileEntry } from 'tensel';
import { backendOptionsOf } from '../arguments.ts';
import { describeShapes, type InputOptions, trialInputs } from '../models/inputs.ts';
import { withProgress } from '../progress.ts';
import { metric, milliseconds, print, printJson, printNotes, printTable } from '../terminal.ts';

interface BenchOptions extends InputOptions {
  runs?: number;
  top: number;
}

const BUDGET = { milliseconds: 2000, leastRuns: 3, mostRuns: 200 };
const PROFILED_RUNS = 5;

async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The same inputs take the same steps, so the profiles of several runs line up. */
function medianProfile(profiles: readonly ProfileEntry[][]): ProfileEntry[] {
  return profiles[0].map((entry, index) => ({
    ...entry,
    milliseconds: median(profiles.map((profile) => (profile[index] ?? entry).milliseconds)),
  }));
}

function printProfile(profile: readonly ProfileEntry[], top: number): void {
  const total = profile.reduce((sum, entry) => sum + entry.milliseconds, 0);
  const slowest = profile.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, top);
  const rows = slowest.map(({ nodes, operators, milliseconds: time, flops, bytes }) => [
    time.toFixed(3),
    `${((100 * time) / (total || 1)).toFixed(1)}%`,
    time > 0 ? (flops / time / 1e6).toFixed(1) : '',
    metric(bytes, 'B'),
    [...new Set(operators)].join('+'),
    nodes.find(Boolean) ?? '',
  ]);
  const heading = ['ms', 'share', 'GFLOP/s', 'traffic', 'operators', 'node'];
  printTable(`The slowest ${slowest.length} of ${profile.length} steps`, [heading, ...rows], 'rrrr');
}

export async function bench(file: string, options: BenchOptions): Promise<void> {
  const start = performance.now();
  await using model = await load(file, backendOptionsOf(options));
  const loadTime = performance.now() - start;
  const { inputs, shapes, attempt } = await trialInputs(model.inputs, options);
  const runOnce = (): Promise<unknown> => model.run(inputs);
  const firstRun = await attempt(timeOf(runOnce));
  const fitting = Math.floor(BUDGET.milliseconds / (await timeOf(runOnce)));
  const { runs = Math.max(BUDGET.leastRuns, Math.min(BUDGET.mostRuns, fitting)) } = options;

  const times: number[] = [];
  await withProgress('timing', async (onProgress) => {
    while (times.length < runs) onProgress(times.push(await timeOf(runOnce)) / runs);
  });
  // Profiling slows a run, so it has runs of its own.
  const profiles: ProfileEntry[][] = [];
  for (let count = 0; count < Math.min(runs, PROFILED_RUNS); count++) {
    await model.run(inputs, { onProfile: (profile) => profiles.push(profile) });
  }
  const profile = medianProfile(profiles);
  const flops = profile.reduce((sum, entry) => sum + entry.flops, 0);
  const sorted = times.toSorted((a, b) => a - b);
  const time = { load: loadTime, firstRun, median: median(times), fastest: sorted[0], slowest: sorted[runs - 1] };

  printNotes(model.notes);
  if (options.json)
    return printJson({ file, backend: model.backend, shapes, runs, milliseconds: time, flops, profile });
  printTable(`${runs} runs on ${model.backend}`, [
    ['noise', describeShapes(shapes) || 'none'],
    ['load', milliseconds(time.load)],
    ['first run', milliseconds(time.firstRun)],
    ['median', `${milliseconds(time.median)} (from ${milliseconds(time.fastest)} to ${milliseconds(time.slowest)})`],
    ['speed', `${metric((1000 * flops) / time.median, 'FLOP/s')}, for ${metric(flops, 'FLOP')}`],
  ]);
  print();
  printProfile(profile, options.top);
}
