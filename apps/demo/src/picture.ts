import { drawSvg } from './raster.ts';

export interface Picture {
  name: string;
  file: Blob;
  /** The file's, for showing it. */
  url: string;
  /** Upright, as the browser shows it. */
  width: number;
  height: number;
}

/** It decodes the file as the engine will: an `<img>` also takes one that is cut short. */
export async function openPicture(given: File, signal: AbortSignal): Promise<Picture> {
  try {
    const file = given.type === 'image/svg+xml' ? await drawSvg(given) : given;
    const bitmap = await createImageBitmap(file);
    const { width, height } = bitmap;
    bitmap.close();
    signal.throwIfAborted();
    return { name: given.name, file, url: URL.createObjectURL(file), width, height };
  } catch (cause) {
    const reason = 'it is damaged, cut short, too large, or of a kind that this browser does not read';
    throw new Error(`“${given.name}” cannot be opened as a picture: ${reason}`, { cause });
  }
}
