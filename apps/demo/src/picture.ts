export interface Picture {
  name: string;
  file: Blob;
  /** The file's, for showing it. */
  url: string;
  /** Upright, as the browser shows it. */
  width: number;
  height: number;
}

export const SAMPLE = new URL('./sample.jpg', import.meta.url);

/** A PNG of what a picture or a video shows now. */
export function snapshot(source: CanvasImageSource, width: number, height: number): Promise<Blob> {
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext('2d')?.drawImage(source, 0, 0, width, height);
  return canvas.convertToBlob();
}

export async function openPicture(file: Blob, name: string): Promise<Picture> {
  const url = URL.createObjectURL(file);
  const image = new Image();
  const isLoaded = await new Promise<boolean>((resolve) => {
    Object.assign(image, { onload: () => resolve(true), onerror: () => resolve(false), src: url });
  });
  const { naturalWidth: width, naturalHeight: height } = image;
  if (isLoaded && file.type !== 'image/svg+xml') return { name, file, url, width, height };
  URL.revokeObjectURL(url);
  if (!isLoaded) throw new Error(`this browser cannot open “${name}” as a picture`);
  // Workers cannot draw SVG.
  return openPicture(await snapshot(image, width, height), name);
}
