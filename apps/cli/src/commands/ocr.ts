import { createTextReader } from '@tensel/vision';
import { backendOptionsOf } from '../arguments.ts';
import { type BatchOptions, planBatch, runBatch } from '../batch.ts';
import { printNotes } from '../terminal.ts';

interface OcrOptions extends BatchOptions {
  detector?: string;
  classifier?: string;
  recognizer?: string;
  dictionary?: string;
  maxPixels?: number;
}

export async function ocr(files: string[], options: OcrOptions): Promise<void> {
  const { detector, classifier, recognizer, dictionary, minConfidence, maxPixels } = options;
  const tasks = planBatch(files, options);
  await using reader = await createTextReader({
    ...backendOptionsOf(options),
    detector,
    classifier,
    recognizer,
    dictionary,
  });
  await runBatch(tasks, options, async (pixels, onProgress) => {
    const { lines } = await reader.read(pixels, { minConfidence, maxPixels, onProgress });
    return { json: { lines }, text: lines.map(({ text }) => text), boxes: lines.map(({ box }) => box) };
  });
  printNotes(reader.notes);
}
