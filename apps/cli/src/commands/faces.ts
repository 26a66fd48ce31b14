import { createFaceFinder, type Face } from '@tensel/vision';
import { backendOptionsOf } from '../arguments.ts';
import { type BatchOptions, planBatch, runBatch } from '../batch.ts';
import { printNotes } from '../terminal.ts';

interface FacesOptions extends BatchOptions {
  model: string;
}

function describeFace({ confidence, box }: Face): string {
  const [left, top, right, bottom] = [...box[0], ...box[2]].map(Math.round);
  return `face  left ${left}  top ${top}  right ${right}  bottom ${bottom}  confidence ${confidence.toFixed(3)}`;
}

export async function faces(files: string[], options: FacesOptions): Promise<void> {
  const tasks = planBatch(files, options);
  await using finder = await createFaceFinder({ ...backendOptionsOf(options), model: options.model });
  await runBatch(tasks, options, async (pixels) => {
    const { faces } = await finder.find(pixels, { minConfidence: options.minConfidence });
    const text = faces.length > 0 ? faces.map(describeFace) : ['no face'];
    return { json: { faces }, text, boxes: faces.map(({ box }) => box) };
  });
  printNotes(finder.notes);
}
