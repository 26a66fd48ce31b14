import { createObjectDetector } from '@tensel/vision';
import { backendOptionsOf } from '../arguments.ts';
import { type BatchOptions, planBatch, runBatch } from '../batch.ts';
import { describeFinding } from '../reports.ts';
import { printNotes } from '../terminal.ts';

interface DetectOptions extends BatchOptions {
  model: string;
  labels?: string;
}

export async function detect(files: string[], options: DetectOptions): Promise<void> {
  const { model, labels, minConfidence } = options;
  const tasks = planBatch(files, options);
  await using detector = await createObjectDetector({ ...backendOptionsOf(options), model, labels });
  await runBatch(tasks, options, async (pixels) => {
    const { objects } = await detector.detect(pixels, { minConfidence });
    return {
      json: { objects },
      text: objects.length > 0 ? objects.map((object) => describeFinding(object.label, object)) : ['no object'],
      boxes: objects.map(({ box }) => box),
      captions: objects.map(({ label, confidence }) => `${label} ${confidence.toFixed(2)}`),
    };
  });
  printNotes(detector.notes);
}
