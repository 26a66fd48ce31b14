// Small files in the formats that sharp does not write.
import { crc32, deflateSync } from 'node:zlib';

export interface PdfPage {
  /** In points. */
  size: [width: number, height: number];
  /** Drawing operators. The font `/F` is Helvetica. */
  content: string;
  turn?: number;
}

/** A locked file has a password that nobody knows. */
export function pdfFile(pages: readonly PdfPage[], { isLocked = false } = {}): Buffer {
  const font = '<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> >> >>';
  const kids = pages.map((_, index) => `${3 + 2 * index} 0 R`).join(' ');
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages.length} /Kids [${kids}] /Resources ${font} >>`,
    ...pages.flatMap(({ size, content, turn = 0 }, index) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 ${size.join(' ')}] /Rotate ${turn} /Contents ${4 + 2 * index} 0 R >>`,
      `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
    ]),
  ];
  let text = '%PDF-1.4\n';
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(text.length).padStart(10, '0')} 00000 n \n`;
    text += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const key = `<${'ab'.repeat(32)}>`;
  const lock = isLocked
    ? `/ID [${key} ${key}] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${key} /U ${key} >>`
    : '';
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R ${lock} >>\nstartxref\n${text.length}\n%%EOF\n`;
  return Buffer.from(text + table + trailer);
}

/** A page for each line, which is given as text operators such as `(Hello) Tj`. */
export function pdfOfLines(lines: readonly string[]): Buffer {
  return pdfFile(lines.map((line) => ({ size: [110, 22], content: `BT /F 12 Tf 5 7 Td ${line} ET` })));
}

export interface BmpLayout {
  width: number;
  height: number;
  bits: number;
  palette?: number[];
  /** The stored bytes, with their padding. */
  rows: number[];
}

export function bmpFile({ width, height, bits, palette = [], rows }: BmpLayout): Buffer {
  const start = 54 + palette.length;
  const header = Int32Array.of(start + rows.length, 0, start, 40, width, height, (bits << 16) | 1, 0, 0, 0, 0, 0, 0);
  return Buffer.concat([Buffer.from('BM'), new Uint8Array(header.buffer), Buffer.from([...palette, ...rows])]);
}

/** Big-endian numbers of four bytes, and text. */
function fields(...values: (number | string)[]): Buffer {
  const bytesOf = (value: number): number[] => [24, 16, 8, 0].map((shift) => value >>> shift);
  return Buffer.concat(
    values.map((value) => (typeof value === 'string' ? Buffer.from(value) : Buffer.from(bytesOf(value)))),
  );
}

/** An ICC profile whose levels are proportional to light. */
function linearGreyProfile(): Buffer {
  const d50 = [0xf6d6, 0x10000, 0xd32d];
  const header = fields(188, 0, 0x2100000, 'mntr', 'GRAY', 'XYZ ', 0, 0, 0, 'acsp', 0, 0, 0, 0, 0, 0, 0, ...d50);
  const tags = fields(2, 'wtpt', 156, 20, 'kTRC', 176, 12, 'XYZ ', 0, ...d50, 'curv', 0, 0);
  return Buffer.concat([header, Buffer.alloc(128 - header.length), tags]);
}

/** One pixel of grey or RGB, given in levels from 0 to 255. */
export function pngWithProfile(levels: readonly number[], bits: 8 | 16, profile = linearGreyProfile()): Buffer {
  const chunk = (name: string, ...parts: Uint8Array[]): Buffer => {
    const body = Buffer.concat([fields(name), ...parts]);
    return Buffer.concat([fields(body.length - 4), body, fields(crc32(body))]);
  };
  const samples = levels.flatMap((level) => (bits === 16 ? [level, level] : [level]));
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    chunk('IHDR', fields(1, 1), Buffer.of(bits, levels.length === 1 ? 0 : 2, 0, 0, 0)),
    chunk('iCCP', fields('profile\0\0'), deflateSync(profile, { level: 0 })),
    chunk('IDAT', deflateSync(Buffer.of(0, ...samples))),
    chunk('IEND'),
  ]);
}
