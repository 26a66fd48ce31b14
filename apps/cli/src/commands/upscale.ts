import { createUpscaler } from '@tensel/vision';
import { backendOptionsOf, type CommonOptions } from '../arguments.ts';
import { protectInputs } from '../files.ts';
import { checkPictureName, checkPictureSize, open, readPicture, savePicture } from '../pictures.ts';
import { withProgress } from '../progress.ts';
import { reportPicture } from '../reports.ts';
import { printNotes } from '../terminal.ts';

interface UpscaleOptions extends CommonOptions {
  output: string;
}

export async function upscale(file: string, options: UpscaleOptions): Promise<void> {
  const { output } = options;
  checkPictureName(output);
  protectInputs([file], [output]);
  const pixels = await readPicture(file);
  checkPictureSize(output, 2 * pixels.width, 2 * pixels.height);
  await using upscaler = await createUpscaler(backendOptionsOf(options));
  const start = performance.now();
  const result = await withProgress(file, (onProgress) => upscaler.upscale(pixels, { onProgress }));
  const time = performance.now() - start;
  const hasAlpha = pixels.data.length === 4 * pixels.width * pixels.height;
  await savePicture(output, hasAlpha ? open(result) : open(result).removeAlpha());

  printNotes(upscaler.notes);
  reportPicture(file, options, result, upscaler.backend, time);
}
