// Shows a frame with the people that were found in it.
import type { Face } from '@tensel/vision';
import { present } from '../activity.ts';
import { byId, fillTable } from '../dom.ts';
import type { People } from '../engine/people.ts';
import { counted, duration, sentence } from '../wording.ts';

const sheet = byId('live-sheet');
const marks = byId('live-faces');

function contextOf(id: string, { width, height }: { width: number; height: number }): CanvasRenderingContext2D {
  const canvas = byId<HTMLCanvasElement>(id);
  // Setting a size allocates the canvas anew.
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  context.clearRect(0, 0, width, height);
  return context;
}

function pathOf(className: string, commands: string): SVGElement {
  const path = document.createElementNS('http://www.w3.org/2000/svg', 'path');
  path.setAttribute('class', className);
  path.setAttribute('d', commands);
  return path;
}

function marksOf({ box, keypoints }: Face): SVGElement[] {
  const dots = Object.values(keypoints ?? {}).map((point) => `M${point}h0`);
  return [pathOf('box', `M${box.join('L')}Z`), pathOf('points', dots.join(''))];
}

export function showInvitation(): void {
  sheet.hidden = true;
  byId('live-times').hidden = true;
  byId('live-invitation').hidden = false;
  present(byId('live-stage'));
}

export function showFrame(
  frame: ImageBitmap,
  { faces, cutout }: People,
  background: string,
  isMirrored: boolean,
): void {
  const { width, height } = frame;
  contextOf('live-frame', frame).drawImage(frame, 0, 0);
  if (cutout) contextOf('live-cutout', frame).putImageData(new ImageData(cutout.pixels.data, width, height), 0, 0);
  marks.setAttribute('viewBox', `0 0 ${width} ${height}`);
  marks.replaceChildren(...(faces?.found.flatMap(marksOf) ?? []));
  sheet.style.setProperty('--aspect', String(width / height));
  sheet.classList.toggle('mirrored', isMirrored);
  sheet.dataset.background = background;
  sheet.hidden = false;
  byId('live-invitation').hidden = true;
  present(byId('live-stage'));
}

/** A still picture has no rate. */
export function showTimes({ faces, cutout }: People, framesPerSecond?: number): void {
  byId('live-rate').hidden = framesPerSecond === undefined;
  byId('frame-rate').textContent = framesPerSecond?.toFixed(1) ?? '';
  const rows: string[][] = [];
  if (faces) rows.push([`Finding ${counted(faces.found.length, 'face')}`, duration(faces.milliseconds)]);
  if (cutout) rows.push(['Cutting out', duration(cutout.milliseconds)]);
  fillTable(byId('live-steps'), ['Step', 'Time'], rows);
  const notes = [faces, cutout].flatMap((step) => step?.notes ?? []).map(({ message }) => sentence(message));
  byId('live-notes').textContent = [...new Set(notes)].join(' ');
  present(byId('live-times'));
}
