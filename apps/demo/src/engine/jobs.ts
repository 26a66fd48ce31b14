import { createTextReader, createUpscaler, type TextLine } from '@tensel/vision';
import { type Language, TEXT_MODELS } from '../model-files.ts';
import type { Picture } from '../picture.ts';
import { kept } from './kept.ts';
import { encodePng, pixelsOf } from './pixels.ts';
import { type BackendChoice, type Measured, measure, type Report } from './task.ts';

export interface Job {
  picture: Picture;
  backend: BackendChoice;
}

const readersOn = {
  zh: kept((options) => createTextReader({ ...options, ...TEXT_MODELS.zh })),
  latin: kept((options) => createTextReader({ ...options, ...TEXT_MODELS.latin, language: 'latin' })),
};
const upscalerOn = kept(createUpscaler);

export async function readText(
  { picture, backend }: Job,
  language: Language,
  report: Report,
  signal: AbortSignal,
): Promise<Measured & { lines: TextLine[] }> {
  const reader = await readersOn[language](backend, report);
  const onProgress = (share?: number): void => report({ label: 'Reading', share });
  onProgress();
  const pixels = await pixelsOf(picture);
  const [{ lines }, measured] = await measure(reader, () => reader.read(pixels, { signal, onProgress }));
  return { ...measured, lines };
}

export async function upscale(
  { picture, backend }: Job,
  report: Report,
  signal: AbortSignal,
): Promise<Measured & { png: Blob }> {
  const upscaler = await upscalerOn(backend, report);
  const onProgress = (share?: number): void => report({ label: 'Upscaling', share });
  onProgress();
  const pixels = await pixelsOf(picture);
  const [result, measured] = await measure(upscaler, () => upscaler.upscale(pixels, { signal, onProgress }));
  report({ label: 'Making the PNG' });
  return { ...measured, png: await encodePng(result) };
}
