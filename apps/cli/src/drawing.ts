// Marks what a job has found on its picture.
import type { Pixels, Point } from '@tensel/sampler';
import type { Box } from '@tensel/vision';
import type { Sharp } from 'sharp';
import { open } from './pictures.ts';
import { escapeXml } from './xml.ts';

export interface Marks {
  boxes: Box[];
  /** One for each box. */
  captions?: string[];
  points?: Point[];
}

const COLOR = '#f02d7d';
/** About the width of a letter, as a share of the font's size. */
const LETTER_WIDTH = 0.6;

/** On the box's top left corner, and inside the picture. */
function captionOf(text: string, [[left, top]]: Box, fontSize: number, pictureWidth: number): string {
  const [width, height] = [fontSize * LETTER_WIDTH * (text.length + 1), 1.3 * fontSize];
  const [x, y] = [Math.max(0, Math.min(left, pictureWidth - width)), Math.max(0, top - height)];
  return `<rect x="${x}" y="${y}" width="${width}" height="${height}"/>
    <text x="${x + width / 2}" y="${y + fontSize}" fill="white">${escapeXml(text)}</text>`;
}

export function drawMarks(pixels: Pixels, { boxes, captions = [], points = [] }: Marks): Sharp {
  const { width, height } = pixels;
  const stroke = Math.max(2, Math.sqrt(width * height) / 600);
  const fontSize = 7 * stroke;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" fill="${COLOR}">
    <g fill-opacity="0.08" stroke="${COLOR}" stroke-width="${stroke}">
      ${boxes.map((box) => `<polygon points="${box.join(' ')}"/>`).join('')}
    </g>
    ${points.map(([x, y]) => `<circle cx="${x}" cy="${y}" r="${stroke}"/>`).join('')}
    <g font-family="sans-serif" font-size="${fontSize}" text-anchor="middle">
      ${captions.map((text, index) => captionOf(text, boxes[index], fontSize, width)).join('')}
    </g>
  </svg>`;
  return open(pixels).composite([{ input: Buffer.from(svg) }]);
}
