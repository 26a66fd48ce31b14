import { createTextReader, createUpscaler } from '@tensel/vision';

globalThis.runJobs = async (url) => {
  const reader = await createTextReader();
  const upscaler = await createUpscaler();
  const [{ lines }, { width }] = await Promise.all([reader.read(url), upscaler.upscale(url)]);
  return { lines: lines.map(({ text }) => text), width };
};
