// Decodes with sharp, and what that lacks with other libraries.
import { messageOf, TenselError } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import { hasFormat, MAX_PIXELS, onePage, type Pages, tooManyPixels } from './pages.ts';
import { lackPdfium, openPdf } from './pdf.ts';

const FORMATS = 'JPEG, PNG, WebP, AVIF, TIFF, GIF, SVG, BMP and PDF';
/** Sharp passes over the profile of 16-bit grey, and takes 16-bit colour through P3. At 8 bits it does neither. */
const EIGHT_BIT_SPACES: Record<string, string | undefined> = { grey16: 'b-w', rgb16: 'srgb' };

function explain(error: unknown): never {
  const message = messageOf(error).split('\n')[0];
  if (/pixel limit|maximum resolution/.test(message)) throw tooManyPixels(error);
  const reason = message.includes('unsupported image format') ? 'its format is unknown' : message;
  throw new TenselError('invalid-input', `cannot decode the picture: ${reason}; ${FORMATS} can be read`, {
    cause: error,
  });
}

/** Loading sharp holds the event loop for tens of milliseconds, so jobs do it before their first picture. */
export async function prepareDecoder(): Promise<void> {
  await import('sharp');
}

async function openWithSharp(bytes: Uint8Array): Promise<Pages> {
  const { default: sharp } = await import('sharp');
  const decode = async (page: number): Promise<Pixels> => {
    // Cameras write files that draw warnings and still decode whole.
    const picture = sharp(bytes, { page, autoOrient: true, failOn: 'error' });
    const space = EIGHT_BIT_SPACES[(await picture.metadata()).space];
    if (space) picture.pipelineColourspace(space);
    const { data, info } = await picture
      .toColourspace('srgb')
      .raw({ depth: 'uchar' })
      .toBuffer({ resolveWithObject: true });
    return { data, width: info.width, height: info.height };
  };
  const { format, pages = 1 } = await sharp(bytes, { failOn: 'error' }).metadata().catch(explain);
  // The frames of an animation are no pages.
  return { count: format === 'tiff' ? pages : 1, decode: (page) => decode(page).catch(explain) };
}

async function decodeBmp(bytes: Uint8Array): Promise<Pixels> {
  const [{ decode }, { default: sharp }] = await Promise.all([import('bmp-ts'), import('sharp')]);
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const { data, width, height } = decode(file, { toRGBA: true, maxResolutionInMP: MAX_PIXELS / 1e6 });
  // Most files have no alpha, which comes out as zeros.
  const picture = sharp(data, { raw: { width, height, channels: 4 } });
  const hasAlpha = data.some((level, at) => at % 4 === 3 && level > 0);
  return { data: hasAlpha ? data : await picture.removeAlpha().toBuffer(), width, height };
}

export async function openPages(bytes: Uint8Array): Promise<Pages> {
  if (hasFormat(bytes, 'bmp')) return onePage(await decodeBmp(bytes).catch(explain));
  if (!hasFormat(bytes, 'pdf')) return openWithSharp(bytes);
  const { PDFiumLibrary } = await import('@hyzyla/pdfium').catch(lackPdfium);
  return openPdf(bytes, await PDFiumLibrary.init());
}

export async function capture(_source: CanvasImageSource): Promise<Pixels> {
  throw new TenselError(
    'invalid-input',
    'a picture is a path, a URL, encoded bytes, a Blob or { data, width, height }',
  );
}
