// Reading order: prose by columns, all else by rows, in the frame of the page's own tilt and turn.
import { cornersOf, inFrame, mainAngle, type Strip } from './strip.ts';

interface Line {
  text: string;
  strip: Strip;
}

interface Item<Given extends Line = Line> {
  line: Given;
  left: number;
  right: number;
  middle: number;
  height: number;
  /** Long, and made of words rather than of figures. */
  isWordy: boolean;
}

const MIN_COLUMN_LINES = 3;
const MIN_PROSE_LETTERS = 14;
/** White space of this many line heights across all columns ends them. */
const SECTION_GAP = 4;

function isWordy(text: string): boolean {
  const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  const letters = count(/\p{L}/gu) + count(/\p{Ideographic}/gu);
  return letters >= MIN_PROSE_LETTERS && letters > 2 * count(/\d/g);
}

function place<Given extends Line>(line: Given, angle: number): Item<Given> {
  const { centre, thickness } = line.strip;
  const along = cornersOf(line.strip).map((corner) => inFrame(corner, angle)[0]);
  // A strip is wider than its text, and may reach into a narrow gutter.
  const [left, right] = [Math.min(...along) + thickness / 4, Math.max(...along) - thickness / 4];
  return { line, left, right, middle: inFrame(centre, angle)[1], height: thickness, isWordy: isWordy(line.text) };
}

/** Cuts a list before each element that does not continue the group before it. */
function cut<Element>(list: readonly Element[], continues: (group: Element[], next: Element) => boolean): Element[][] {
  const groups: Element[][] = [];
  for (const element of list) {
    const group = groups.at(-1);
    if (group && continues(group, element)) group.push(element);
    else groups.push([element]);
  }
  return groups;
}

/** Items come from top to bottom, here and below. */
function rowsOf<Given extends Item>(items: readonly Given[]): Given[][] {
  const isBeside = (a: Item, b: Item): boolean => Math.min(a.right, b.right) - Math.max(a.left, b.left) < a.height / 2;
  const isLevel = (a: Item, b: Item): boolean => b.middle - a.middle < 0.25 * (a.height + b.height);
  const rows = cut(
    items,
    (row, next) => isLevel(row[row.length - 1], next) && row.every((item) => isBeside(item, next)),
  );
  return rows.map((row) => row.sort((a, b) => a.left - b.left));
}

/** Prose is wordy and fills its column. The cells of a table and the prices of a receipt are not. */
function isProse(lines: readonly Item[]): boolean {
  const wordy = lines.filter((item) => item.isWordy);
  const widths = wordy.map(({ left, right }) => right - left).sort((a, b) => a - b);
  const full = widths[Math.floor(0.8 * widths.length)];
  return widths.filter((width) => width > 0.7 * full).length > 0.5 * lines.length;
}

/** Whether the lines that border on a gutter are prose on both sides. */
function areColumns(left: readonly Item[], right: readonly Item[]): boolean {
  if (left.length < MIN_COLUMN_LINES || right.length < MIN_COLUMN_LINES - 1) return false;
  const isSideBySide =
    right[0].middle < left[left.length - 1].middle && left[0].middle < right[right.length - 1].middle;
  return (
    isSideBySide &&
    isProse(rowsOf(left).map((row) => row[row.length - 1])) &&
    isProse(rowsOf(right).map(([first]) => first))
  );
}

/** What lies above the largest pair of columns, the two columns, and what lies below them. */
function splitAtColumns<Given extends Item>(items: readonly Given[]): Given[][] | undefined {
  const starts = items.filter((item) => item.isWordy).sort((a, b) => a.left - b.left);
  const margins = cut(starts, ([first], next) => next.left - first.left < first.height / 2);
  let best: Given[][] | undefined;
  let bestCount = 0;
  for (const [{ left: gutter }] of margins) {
    const crosses = ({ left, right }: Item): boolean => left < gutter && right > gutter;
    const sections = cut(items, (section, next) => {
      const last = section[section.length - 1];
      return !crosses(last) && !crosses(next) && next.middle - last.middle < SECTION_GAP * last.height;
    });
    for (const section of sections) {
      if (section.length <= bestCount) continue;
      const left = section.filter((item) => item.left < gutter);
      const right = section.filter((item) => item.left >= gutter);
      if (!areColumns(left, right)) continue;
      const start = items.indexOf(section[0]);
      best = [items.slice(0, start), left, right, items.slice(start + section.length)];
      bestCount = section.length;
    }
  }
  return best;
}

function arrange<Given extends Item>(items: readonly Given[]): Given[][] {
  return splitAtColumns(items)?.flatMap(arrange) ?? rowsOf(items);
}

/**
 * The rows of a page, each with its cells. A line of prose is a row by itself. Vertical Chinese is a page turned
 * clockwise as far as order goes: its columns come from right to left.
 */
export function inReadingOrder<Given extends Line>(lines: readonly Given[]): Given[][] {
  const angle = mainAngle(
    lines.map(({ strip }) => strip),
    2 * Math.PI,
  );
  const items = lines.map((line) => place(line, angle)).sort((a, b) => a.middle - b.middle);
  return arrange(items).map((row) => row.map(({ line }) => line));
}
