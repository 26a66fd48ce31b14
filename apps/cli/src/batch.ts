// Takes many pictures through one job, and goes on past those that fail.
import { join, parse } from 'node:path';
import type { Pixels } from '@tensel/sampler';
import { decodePicture } from '@tensel/vision';
import { type CommonOptions, UsageError } from './arguments.ts';
import { drawMarks, type Marks } from './drawing.ts';
import { distinctNames, protectInputs } from './files.ts';
import { isPictureName, savePicture } from './pictures.ts';
import { withProgress } from './progress.ts';
import { describeFailure, oneLine, paint, print, printJson, reportFailure } from './terminal.ts';

export interface BatchOptions extends CommonOptions {
  draw?: string;
  minConfidence?: number;
}

export interface Findings extends Marks {
  json: object;
  text: string[];
}

export interface Task {
  file: string;
  drawing: string | undefined;
}

export function planBatch(files: readonly string[], { draw }: BatchOptions): Task[] {
  if (draw === undefined) return files.map((file) => ({ file, drawing: undefined }));
  if (isPictureName(draw) && files.length > 1) throw new UsageError('with several pictures, --draw takes a folder');
  const drawings = isPictureName(draw)
    ? [draw]
    : distinctNames(files.map((file) => parse(file).name)).map((name) => join(draw, `${name}.boxes.png`));
  protectInputs(files, drawings);
  return files.map((file, index) => ({ file, drawing: drawings[index] }));
}

export async function runBatch(
  tasks: readonly Task[],
  { json }: BatchOptions,
  examine: (pixels: Pixels, onProgress: (share: number) => void) => Promise<Findings>,
): Promise<void> {
  const isSeveral = tasks.length > 1;
  for (const [index, { file, drawing }] of tasks.entries()) {
    const label = isSeveral ? `[${index + 1}/${tasks.length}] ${file}` : file;
    if (isSeveral && !process.stderr.isTTY) process.stderr.write(`${oneLine(label)}\n`);
    try {
      const findings = await withProgress(label, async (onProgress) => {
        const pixels = await decodePicture(file);
        const found = await examine(pixels, onProgress);
        if (drawing) await savePicture(drawing, drawMarks(pixels, found));
        return found;
      });
      if (json) printJson({ file, ...findings.json });
      else {
        if (isSeveral) print(paint('bold', `${index > 0 ? '\n' : ''}==> ${oneLine(file)} <==`));
        for (const line of findings.text) print(oneLine(line));
      }
    } catch (error) {
      reportFailure(error, file);
      if (json) printJson({ file, ...describeFailure(error) });
    }
  }
}
