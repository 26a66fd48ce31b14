// What the jobs on pictures print.
import type { Pixels } from '@tensel/sampler';
import type { Box } from '@tensel/vision';
import type { BackendName } from 'tensel';
import { milliseconds, oneLine, print, printJson } from './terminal.ts';

/** A line of plain output about something with an upright box. */
export function describeFinding(name: string, { confidence, box }: { confidence: number; box: Box }): string {
  const [left, top, right, bottom] = [...box[0], ...box[2]].map(Math.round);
  return `${name}  left ${left}  top ${top}  right ${right}  bottom ${bottom}  confidence ${confidence.toFixed(3)}`;
}

export function reportPicture(
  file: string,
  { output, json }: { output: string; json?: boolean },
  { width, height }: Pixels,
  backend: BackendName,
  time: number,
): void {
  if (json) printJson({ file, output, width, height, backend, milliseconds: time });
  else print(`${oneLine(output)}: ${width}x${height} pixels (${backend}, ${milliseconds(time)})`);
}
