import { printLead, threadsText } from './leads.ts';
import type { Subject } from './models.ts';
import type { RaceResult } from './race.ts';
import { figure, printTable, ratio } from './table.ts';

export const WEB_PEER = 'onnxruntime-web';

export function printRaces(host: string, threads: number, peak: number, races: [Subject, RaceResult][]): void {
  const lead = ({ milliseconds }: RaceResult): number => milliseconds[WEB_PEER] / milliseconds.tensel;
  const rows = races.map(([{ name }, result]) => {
    const { tensel, ...peers } = result.milliseconds;
    const gigaflops = result.flops / tensel / 1e6;
    return {
      Model: name,
      Tensel: tensel,
      ...peers,
      'Lead on web': ratio(lead(result)),
      'GFLOP/s': `${figure(gigaflops)} (${((100 * gigaflops) / peak / threads).toFixed(0)}%)`,
      Difference: result.difference.toExponential(0),
    };
  });
  printTable(`${host}, ${threads} thread(s), median ms. SIMD peak: ${figure(peak)} GFLOP/s a core.`, rows);
  const leads = races.filter(([{ isHeadline }]) => isHeadline).map(([, result]) => lead(result));
  printLead(`${leads.length} vision models`, `WebAssembly, ${threadsText(threads)}`, WEB_PEER, leads);
}
