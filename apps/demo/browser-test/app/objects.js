import { createBackgroundRemover, createFaceFinder, createObjectDetector } from '@tensel/vision';

const bitmapOf = async (url) => createImageBitmap(await (await fetch(url)).blob());

globalThis.runJobs = async (backend) => {
  const finder = await createFaceFinder({ backend });
  const remover = await createBackgroundRemover({ backend });
  const detector = await createObjectDetector({ backend, model: 'colors.onnx' });
  const portrait = await bitmapOf('portrait.png');
  const { faces } = await finder.find(portrait, { minSize: 32 });
  const { data, width, height } = await remover.remove(portrait);
  const { objects } = await detector.detect(await bitmapOf('squares.png'));
  const cutout = new ImageData(data, width, height);
  return {
    backends: [finder, remover, detector].map((job) => job.backend),
    faces,
    objects,
    alpha: [...cutout.data.filter((_, at) => at % 4 === 3)],
  };
};
