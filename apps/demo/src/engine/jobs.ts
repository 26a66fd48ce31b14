import { createTextReader, createUpscaler, type JobOptions, type TextLine } from '@tensel/vision';
import { TEXT_MODELS } from '../model-files.ts';
import type { Picture } from '../picture.ts';
import { encodePng, pixelsOf } from './pixels.ts';
import { type BackendChoice, downloadStage, type Measured, measure, type Report } from './task.ts';

export interface Job {
  picture: Picture;
  backend: BackendChoice;
}

/** Keeps one of a kind for each backend. A download outlives the task that began it, and reports to the latest. */
function kept<Made>(
  create: (options: JobOptions) => Promise<Made>,
): (backend: BackendChoice, report: Report) => Promise<Made> {
  const made = new Map<BackendChoice, Promise<Made>>();
  const reports = new Map<BackendChoice, Report>();
  return (backend, report) => {
    reports.set(backend, report);
    const making =
      made.get(backend) ??
      create({ backend, onProgress: (progress) => reports.get(backend)?.(downloadStage(progress)) });
    made.set(backend, making);
    making.catch(() => made.delete(backend));
    return making;
  };
}

const readerOn = kept((options) => createTextReader({ ...options, ...TEXT_MODELS }));
const upscalerOn = kept(createUpscaler);

export async function readText(
  { picture, backend }: Job,
  report: Report,
  signal: AbortSignal,
): Promise<Measured & { lines: TextLine[] }> {
  const reader = await readerOn(backend, report);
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
