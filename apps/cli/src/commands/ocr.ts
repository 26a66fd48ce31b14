import { createTextReader, type TextReader } from '@tensel/vision';
import { backendOptionsOf } from '../arguments.ts';
import { type BatchOptions, planBatch, runBatch } from '../batch.ts';
import { withProgress } from '../progress.ts';
import { printNotes } from '../terminal.ts';

interface OcrOptions extends BatchOptions {
  language?: string;
  languageModels?: string;
  detector?: string;
  classifier?: string;
  recognizer?: string;
  dictionary?: string;
  maxPixels?: number;
  rows?: boolean;
}

function createReader(options: OcrOptions): Promise<TextReader> {
  const { language, languageModels, detector, classifier, recognizer, dictionary } = options;
  const files = { language, languageModels, detector, classifier, recognizer, dictionary };
  return withProgress('loading the models', (onShare) =>
    createTextReader({
      ...backendOptionsOf(options),
      ...files,
      onProgress: ({ loaded, total }) => onShare(total ? loaded / total : 0),
    }),
  );
}

export async function ocr(files: string[], options: OcrOptions): Promise<void> {
  const { minConfidence, maxPixels, rows } = options;
  const tasks = planBatch(files, options);
  await using reader = await createReader(options);
  await runBatch(tasks, options, async (pixels, onProgress) => {
    const { lines } = await reader.read(pixels, { minConfidence, maxPixels, rows, onProgress });
    return { json: { lines }, text: lines.map(({ text }) => text), boxes: lines.map(({ box }) => box) };
  });
  printNotes(reader.notes);
}
