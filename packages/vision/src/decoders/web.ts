// Decodes with the browser, and what that lacks with libraries.
import { messageOf, TenselError } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import { readFrame } from '@tensel/sampler/internal';
import { hasFormat, onePage, type Pages } from './pages.ts';
import { lackPdfium, openPdf } from './pdf.ts';
import { openTiff } from './tiff.ts';

/** The browser's decoder is always ready. */
export async function prepareDecoder(): Promise<void> {}

export async function capture(source: CanvasImageSource | Blob): Promise<Pixels> {
  let bitmap: ImageBitmap | undefined;
  try {
    bitmap = await createImageBitmap(source);
    return readFrame(bitmap);
  } catch (error) {
    throw new TenselError('invalid-input', `this browser cannot decode the picture: ${messageOf(error)}`, {
      cause: error,
    });
  } finally {
    bitmap?.close();
  }
}

export async function openPages(bytes: Uint8Array): Promise<Pages> {
  if (hasFormat(bytes, 'tiff')) return openTiff(bytes);
  if (!hasFormat(bytes, 'pdf')) return onePage(await capture(new Blob([bytes as Uint8Array<ArrayBuffer>])));
  // This entry holds its WebAssembly, so there is no file to serve.
  const { PDFiumLibrary } = await import('@hyzyla/pdfium/browser/base64').catch(lackPdfium);
  return openPdf(bytes, await PDFiumLibrary.init({ disableBase64Warning: true }));
}
