import { expect, test } from 'vitest';
import { drawChart } from '../src/chart.ts';
import { findLeads, leadLine } from '../src/leads.ts';

const output = [
  '| Model | Lead |',
  leadLine('2 models <b>', 'GPU (some make)', 'a peer', [2, 8]),
  leadLine('1 model', 'one thread', 'another', [0.5]),
].join('\n');

test('the leads are found again in the output', () => {
  expect(findLeads(output)).toEqual([
    { subject: '2 models <b>', setting: 'GPU (some make)', peer: 'a peer', mean: 4, least: 2 },
    { subject: '1 model', setting: 'one thread', peer: 'another', mean: 0.5, least: 0.5 },
  ]);
});

test('bars start at 1, each doubling is as long as the next, and names stay text', () => {
  const chart = drawChart(findLeads(output));
  const [ahead, behind] = [...chart.matchAll(/<rect x="(\d+)" y="\d+" width="(\d+)"/g)].map((bar) => bar.map(Number));
  expect(behind[1] + behind[2]).toBe(ahead[1]);
  expect(ahead[2]).toBe(2 * behind[2]);
  expect(chart).toContain('2 models &#60;b&#62;');
});
