import { createFaceFinder } from '@tensel/vision';
import { backendOptionsOf } from '../arguments.ts';
import { type BatchOptions, planBatch, runBatch } from '../batch.ts';
import { describeFinding } from '../reports.ts';
import { printNotes } from '../terminal.ts';

interface FacesOptions extends BatchOptions {
  model?: string;
  minSize?: number;
}

export async function faces(files: string[], options: FacesOptions): Promise<void> {
  const { model, minConfidence, minSize } = options;
  const tasks = planBatch(files, options);
  await using finder = await createFaceFinder({ ...backendOptionsOf(options), model });
  await runBatch(tasks, options, async (pixels) => {
    const { faces } = await finder.find(pixels, { minConfidence, minSize });
    return {
      json: { faces },
      text: faces.length > 0 ? faces.map((face) => describeFinding('face', face)) : ['no face'],
      boxes: faces.map(({ box }) => box),
      points: faces.flatMap(({ keypoints }) => (keypoints ? Object.values(keypoints) : [])),
    };
  });
  printNotes(finder.notes);
}
