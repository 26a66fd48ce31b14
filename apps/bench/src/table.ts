export type Row = Record<string, string | number>;

/** Three significant digits, without an exponent. */
export function figure(value: number): string {
  return value >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

export const ratio = (value: number): string => `${value.toFixed(2)}x`;

/** Prints Markdown, with a row's keys as the headings. */
export function printTable(title: string, rows: readonly Row[]): void {
  const headings = [...new Set(rows.flatMap(Object.keys))];
  const cellOf = (value: string | number = ''): string => (typeof value === 'number' ? figure(value) : value);
  const lines = [headings, ...rows.map((row) => headings.map((heading) => cellOf(row[heading])))];
  const widths = headings.map((_, column) => Math.max(...lines.map((cells) => cells[column].length)));
  const [head, ...body] = lines.map(
    (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`,
  );
  const rule = `|${widths.map((width) => '-'.repeat(width + 2)).join('|')}|`;
  console.log(['', title, '', head, rule, ...body].join('\n'));
}
