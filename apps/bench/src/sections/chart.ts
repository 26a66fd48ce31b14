import { text } from 'node:stream/consumers';
import { drawChart } from '../chart.ts';
import { findLeads } from '../leads.ts';

/** Reads what other sections have printed from the standard input. */
export async function printChart(): Promise<void> {
  console.log(drawChart(findLeads(await text(process.stdin))));
}
