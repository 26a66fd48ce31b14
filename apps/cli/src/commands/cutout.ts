import { createBackgroundRemover } from '@tensel/vision';
import { backendOptionsOf, type CommonOptions } from '../arguments.ts';
import { protectInputs } from '../files.ts';
import { checkPictureName, checkPictureSize, open, readPicture, savePicture } from '../pictures.ts';
import { reportPicture } from '../reports.ts';
import { printNote, printNotes } from '../terminal.ts';

interface CutoutOptions extends CommonOptions {
  output: string;
  model?: string;
  mean?: number | number[];
  scale?: number | number[];
}

export async function cutout(file: string, options: CutoutOptions): Promise<void> {
  const { output, model, mean, scale } = options;
  checkPictureName(output);
  protectInputs([file], [output]);
  const pixels = await readPicture(file);
  checkPictureSize(output, pixels.width, pixels.height);
  await using remover = await createBackgroundRemover({ ...backendOptionsOf(options), model, mean, scale });
  const start = performance.now();
  const result = await remover.remove(pixels);
  const time = performance.now() - start;
  await savePicture(output, open(result));

  printNotes(remover.notes);
  // Clear pixels are all zeros.
  if (result.data.every((level) => level === 0)) {
    printNote(model ? 'the model kept nothing of the picture' : 'no person was found; for other subjects give --model');
  }
  reportPicture(file, options, result, remover.backend, time);
}
