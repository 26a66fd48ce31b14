// A line whose text is known, for trying a recogniser. It has digits, which those of all scripts know, and spaces.
import type { Point } from '@tensel/sampler';
import type { PictureInput } from 'tensel';
import { LINE_ENCODING, LINE_HEIGHT } from './recognize.ts';

/** Each digit is one stroke of a pen through these points. */
// biome-ignore format: one digit on each line
const STROKES: Record<string, Point[]> = {
  2: [[1, 15], [4, 11], [9, 10], [13, 12], [14, 17], [12, 22], [1, 37], [15, 37]],
  4: [[12, 37], [12, 10], [0, 29], [16, 29]],
  7: [[0, 10], [15, 10], [5, 37]],
};
export const SPECIMEN_DIGITS: readonly string[] = Object.keys(STROKES);

const TEXT = '247 247 247';
const ADVANCE = 22;
const PEN_RADIUS = 2;
const WIDTH = 288;

function distanceTo([x, y]: Point, [fromX, fromY]: Point, [toX, toY]: Point): number {
  const [dx, dy] = [toX - fromX, toY - fromY];
  const along = Math.max(0, Math.min(1, ((x - fromX) * dx + (y - fromY) * dy) / (dx * dx + dy * dy)));
  return Math.hypot(x - fromX - along * dx, y - fromY - along * dy);
}

export function specimen(): PictureInput {
  const data = new Uint8ClampedArray(WIDTH * LINE_HEIGHT).map((_, at) => {
    const [x, y] = [at % WIDTH, Math.floor(at / WIDTH)];
    const stroke = STROKES[TEXT[Math.floor(x / ADVANCE) - 1]] ?? [];
    const point: Point = [(x % ADVANCE) - PEN_RADIUS, y];
    const distance = Math.min(...stroke.slice(1).map((to, index) => distanceTo(point, stroke[index], to)));
    return 255 * (distance - PEN_RADIUS + 0.5);
  });
  return { picture: { data, width: WIDTH, height: LINE_HEIGHT }, size: [WIDTH, LINE_HEIGHT], ...LINE_ENCODING };
}
