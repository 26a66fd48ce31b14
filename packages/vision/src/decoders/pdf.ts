import type { PDFiumDocument, PDFiumLibrary } from '@hyzyla/pdfium';
import { invalidInput, messageOf, TenselError } from '@tensel/ops/internal';
import type { Pixels } from '@tensel/sampler';
import type { Pages } from './pages.ts';

const PIXELS_PER_POINT = 200 / 72;
/** A scan whose pixels were saved as points would otherwise be drawn at eight times their number. */
const MOST_PIXELS = 16_000_000;

export function lackPdfium(cause: unknown): never {
  const message = 'a PDF needs the package @hyzyla/pdfium: npm install @hyzyla/pdfium@2';
  throw new TenselError('unsupported', message, { cause, missing: ['@hyzyla/pdfium'] });
}

async function render(document: PDFiumDocument, index: number): Promise<Pixels> {
  const page = document.getPage(index);
  const { originalWidth, originalHeight } = page.getOriginalSize();
  if (!(originalWidth > 0 && originalHeight > 0)) throw new Error('the page is damaged');
  const scale = Math.min(PIXELS_PER_POINT, Math.sqrt(MOST_PIXELS / (originalWidth * originalHeight)));
  const [width, height] = [originalWidth, originalHeight].map((side) => Math.max(1, Math.round(side * scale)));
  const { data } = await page.render({ width, height });
  return { data, width, height };
}

function explain(error: unknown): never {
  const message = messageOf(error);
  invalidInput(`cannot read the PDF: ${message.includes('Password') ? 'it needs a password' : message}`);
}

/** Each document has a `library` of its own, so the garbage collector frees both, and a bad file harms no other. */
export async function openPdf(bytes: Uint8Array, library: Pick<PDFiumLibrary, 'loadDocument'>): Promise<Pages> {
  const document = await library.loadDocument(bytes).catch(explain);
  const count = document.getPageCount();
  if (count < 1) explain('it has no pages');
  return { count, decode: (index) => render(document, index).catch(explain) };
}
