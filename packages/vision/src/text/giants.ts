import type { ReadStrip } from './orient.ts';
import { widthOf } from './recognize.ts';
import { contains, type Strip } from './strip.ts';

/** From afar, many things look a little like a letter. */
const MIN_CONFIDENCE = 0.85;
/** In the recogniser's pixels. A strip in which a sign has been read for each of these has nothing to add. */
const WIDE_SIGN = 32;
/** Pieces that overlap read the same letters twice. */
const FRAGMENT_WEIGHT = 0.6;

/** Puts each very large line in the place of the pieces of it that were found from near, if it reads better. */
export async function withGiants(
  found: readonly ReadStrip[],
  giants: readonly Strip[],
  read: (strip: Strip) => Promise<ReadStrip>,
): Promise<readonly ReadStrip[]> {
  let lines = found;
  for (const strip of giants) {
    const pieces = lines.filter((line) => contains(strip, line.strip.centre));
    const weight = pieces.length > 1 ? FRAGMENT_WEIGHT : 1;
    const evidence = weight * pieces.reduce((sum, piece) => sum + piece.evidence, 0);
    if (evidence * WIDE_SIGN > widthOf(strip)) continue;
    const giant = await read(strip);
    if (giant.confidence < MIN_CONFIDENCE || giant.evidence < evidence + 0.5) continue;
    lines = [...lines.filter((line) => !pieces.includes(line)), giant];
  }
  return lines;
}
