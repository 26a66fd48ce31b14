// The line that sums up a section, and from which the chart is drawn.
import { ratio } from './table.ts';
import { geometricMean } from './timing.ts';

export interface Lead {
  readonly subject: string;
  readonly setting: string;
  readonly peer: string;
  readonly mean: number;
  readonly least: number;
}

const LINE = /^(.+?) \((.+)\): ([\d.]+)x (.+) as a geometric mean, and at least ([\d.]+)x\.\r?$/gm;

export const threadsText = (threads: number): string => (threads === 1 ? 'one thread' : `${threads} threads`);

/** `leads` are the peer's times over Tensel's. */
export function leadLine(subject: string, setting: string, peer: string, leads: readonly number[]): string {
  const [mean, least] = [geometricMean(leads), Math.min(...leads)].map(ratio);
  return `${subject} (${setting}): ${mean} ${peer} as a geometric mean, and at least ${least}.`;
}

export function printLead(...parts: Parameters<typeof leadLine>): void {
  console.log(`\n${leadLine(...parts)}`);
}

export function findLeads(output: string): Lead[] {
  return Array.from(output.matchAll(LINE), ([, subject, setting, mean, peer, least]) => ({
    subject,
    setting,
    peer,
    mean: Number(mean),
    least: Number(least),
  }));
}
