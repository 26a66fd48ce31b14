/** Whether so many edits make one text the other. An edit adds, drops or replaces a letter, or swaps two. */
function isWithin(edits: number, a: string, b: string): boolean {
  if (a === b) return true;
  if (a[0] === b[0]) return isWithin(edits, a.slice(1), b.slice(1));
  if (edits === 0) return false;
  const fitsWithout = (fromA: number, fromB: number): boolean => isWithin(edits - 1, a.slice(fromA), b.slice(fromB));
  const isSwap = a[0] === b[1] && a[1] === b[0];
  return fitsWithout(1, 0) || fitsWithout(0, 1) || fitsWithout(1, 1) || (isSwap && fitsWithout(2, 2));
}

const lettersOf = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, '');

/** As `pads` is for `padding`, and `ceil` for `ceilMode`. */
function isShortFor(short: string, long: string): boolean {
  const stem = short.replace(/s$/, '');
  return stem.length >= 3 && long.startsWith(stem);
}

/** Whether a name, case and underscores aside, is the other one cut short, drawn out, or a slip or two away. */
export function isMisspelling(given: string, meant: string): boolean {
  const [a, b] = [lettersOf(given), lettersOf(meant)];
  if (isShortFor(a, b) || isShortFor(b, a)) return true;
  // With another first letter, a short name is rather another word: `type` and `dtype`.
  if (b.length < 6) return a[0] === b[0] && isWithin(1, a, b);
  return isWithin(a[0] === b[0] ? 2 : 1, a, b);
}
