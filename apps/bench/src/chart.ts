// The README's chart: a bar for each lead in the benchmark's output.
import type { Lead } from './leads.ts';

const TITLE = "Tensel's speed over the peer's";
const [WIDTH, MARGIN, BARS_START, BARS_END] = [790, 16, 370, 730];
const [HEAD_HEIGHT, ROW_HEIGHT, BAR_HEIGHT] = [40, 40, 20];

// It has a background of its own, since a page's theme need not be the system's.
const STYLE = `text { font: 14px system-ui, sans-serif; fill: #1f2328 }
.minor { font-size: 12px; fill: #59636e }
.figure { font-weight: 600 }
line { stroke: #d1d9e0 }`;

const escaped = (text: string): string => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function text(x: number, y: number, content: string, attributes = ''): string {
  return `<text x="${x.toFixed(0)}" y="${y}"${attributes}>${escaped(content)}</text>`;
}

/** Leads are ratios, so the axis is logarithmic, and a bar starts at 1. */
export function drawChart(leads: readonly Lead[]): string {
  if (leads.length === 0) throw new Error("the benchmark's output has no line with a geometric mean");
  const powers = leads.map(({ mean }) => Math.log2(mean));
  const [lowest, highest] = [Math.floor(Math.min(0, ...powers)), Math.ceil(Math.max(1, ...powers))];
  const placeOf = (power: number): number =>
    Math.round(BARS_START + ((BARS_END - BARS_START) * (power - lowest)) / (highest - lowest));
  const height = HEAD_HEIGHT + leads.length * ROW_HEIGHT + MARGIN;

  const grid = Array.from({ length: highest - lowest + 1 }, (_, index) => lowest + index).flatMap((power) => [
    `<line x1="${placeOf(power)}" x2="${placeOf(power)}" y1="${HEAD_HEIGHT - 6}" y2="${height - MARGIN}"/>`,
    text(placeOf(power), HEAD_HEIGHT - 14, `${2 ** power}x`, ' class="minor" text-anchor="middle"'),
  ]);
  const rows = leads.flatMap(({ subject, setting, peer, mean }, index) => {
    const top = HEAD_HEIGHT + index * ROW_HEIGHT;
    const [left, right] = [Math.min(0, powers[index]), Math.max(0, powers[index])].map(placeOf);
    return [
      text(MARGIN, top + 16, subject),
      text(MARGIN, top + 31, `${setting}; beside ${peer}`, ' class="minor"'),
      `<rect x="${left}" y="${top + 10}" width="${right - left}" height="${BAR_HEIGHT}" fill="#3b6fd4"/>`,
      text(right + 6, top + 25, `${mean.toFixed(1)}x`, ' class="figure"'),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}">`,
    `<title>${TITLE}</title>`,
    `<style>${STYLE}</style>`,
    '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
    text(MARGIN, HEAD_HEIGHT - 14, TITLE, ' class="figure"'),
    ...grid,
    ...rows,
    '</svg>',
  ].join('\n');
}
