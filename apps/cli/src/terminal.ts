// Results go to standard output; progress, notes and failures to standard error.
import { fstatSync, writeFileSync } from 'node:fs';
import { messageOf } from '@tensel/ops/internal';
import { type Note, TenselError } from 'tensel';

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export function paint(style: keyof typeof STYLES, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  const hasColors = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return hasColors ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
}

/** Names come from files. They may neither break a line nor steer the terminal. */
export function oneLine(text: string): string {
  return text.replace(/[\r\n]+/g, ' ').replace(/\p{Cc}/gu, '\ufffd');
}

let isOutputOpen = true;

/** False once standard output has failed. Work that would only be printed can then stop. */
export function canPrint(): boolean {
  return isOutputOpen;
}

function closeOutput(error: NodeJS.ErrnoException): void {
  // A reader such as `head` may leave before the output ends.
  if (isOutputOpen && error.code !== 'EPIPE') reportFailure(`cannot write to standard output: ${error.message}`);
  isOutputOpen = false;
}

/** Lets a command finish its files when one of its streams fails. */
export function watchStreams(): void {
  process.stdout.on('error', closeOutput);
  process.stderr.on('error', () => {});
}

export function print(line = ''): void {
  if (!isOutputOpen) return;
  try {
    // Node's stream for a file does not notice a write that a full disk cuts short.
    if (fstatSync(process.stdout.fd, { bigint: true }).isFile()) writeFileSync(process.stdout.fd, `${line}\n`);
    else process.stdout.write(`${line}\n`);
  } catch (error) {
    closeOutput(error as NodeJS.ErrnoException);
  }
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

export function printNote(message: string): void {
  process.stderr.write(`${paint('yellow', 'note:', process.stderr)} ${oneLine(message)}\n`);
}

/** That a machine has no GPU is no news to its user. */
export function printNotes(notes: readonly Note[]): void {
  for (const { code, message } of notes) if (code !== 'no-gpu') printNote(message);
}

export function describeFailure(error: unknown): { error: string; code?: string; missing?: readonly string[] } {
  if (!(error instanceof TenselError)) return { error: messageOf(error) };
  return { error: error.message, code: error.code, missing: error.missing.length > 0 ? error.missing : undefined };
}

/** Prints one line, and makes the exit code 1. */
export function reportFailure(error: unknown, file?: string): void {
  const message = messageOf(error);
  const line = file === undefined || message.includes(`${file}:`) ? message : `${file}: ${message}`;
  process.stderr.write(`${paint('red', 'error:', process.stderr)} ${oneLine(line)}\n`);
  process.exitCode = 1;
}

/** Indented columns under a title. Those whose letter in `alignment` is `r` are set flush right. */
export function printTable(title: string, rows: readonly (readonly string[])[], alignment = ''): void {
  print(paint('bold', title));
  const cells = rows.map((row) => row.map(oneLine));
  const widths = cells[0]?.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column].length), 0));
  for (const row of cells) {
    const padded = row.map((cell, column) => cell[alignment[column] === 'r' ? 'padStart' : 'padEnd'](widths[column]));
    print(`  ${padded.join('  ')}`.trimEnd());
  }
}

/** Three digits and a metric prefix: `1.23 G`. */
export function metric(value: number, unit = ''): string {
  const rounded = Number(value.toPrecision(3));
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(rounded) / 3)));
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${['', 'k', 'M', 'G', 'T'][power]}${unit}`.trim();
}

export function milliseconds(value: number): string {
  return `${value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0)} ms`;
}
