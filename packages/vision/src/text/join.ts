import { pace } from '../pace.ts';
import { cornersOf, enclose, inFrame, type Strip } from './strip.ts';

/** Whether a shorter strip lies on the line of a longer one, and shares enough of it to hold part of a letter. */
function continues(line: Strip, piece: Strip): boolean {
  const [dx, dy] = [piece.centre[0] - line.centre[0], piece.centre[1] - line.centre[1]];
  const reach = (line.length + piece.length) / 2 - line.thickness / 6;
  if (dx * dx + dy * dy > reach * reach) return false;
  const [, across] = inFrame([dx, dy], line.angle);
  const isParallel = Math.abs(Math.sin(piece.angle - line.angle)) * piece.length < line.thickness / 3;
  const isAsThick = Math.abs(Math.log(piece.thickness / line.thickness)) < 0.5;
  return isParallel && isAsThick && Math.abs(across) < line.thickness / 4;
}

/** Joins the pieces of a line that overlap once they are widened: the letter that they share would be read twice. */
export async function joinPieces(strips: readonly Strip[], signal?: AbortSignal): Promise<Strip[]> {
  let rest = strips.toSorted((a, b) => a.length - b.length);
  const lines: Strip[] = [];
  while (rest.length > 0) {
    const line = rest.pop() as Strip;
    const pieces = rest.filter((piece) => continues(line, piece));
    if (pieces.length === 0) lines.push(line);
    else {
      rest = rest.filter((piece) => !pieces.includes(piece));
      rest.push(enclose([line, ...pieces].flatMap(cornersOf), line.angle));
    }
    await pace(signal);
  }
  return lines;
}
