/**
 * What lies past the ends of an axis `a b c`:
 * - `clamp-to-edge`: `a a | a b c | c c`
 * - `clamp`: the border
 * - `repeat`: `b c | a b c | a b`
 * - `mirrored-repeat`: `b a | a b c | c b` (symmetric padding; GridSample's reflection)
 * - `reflect`: `c b | a b c | b a` (reflect padding; GridSample's reflection with aligned corners). OpenCL lacks it.
 */
export type IndexAddressing = 'clamp-to-edge' | 'clamp' | 'repeat' | 'mirrored-repeat' | 'reflect';

/** What `addressIndex` gives for a position on the border. */
export const BORDER = -1;

function wrap(index: number, period: number): number {
  return ((index % period) + period) % period;
}

/** The element that any whole `index` stands for, on an axis of `size` elements (at least 1), or `BORDER`. */
export function addressIndex(index: number, size: number, addressing: IndexAddressing): number {
  if (index >= 0 && index < size) return index;
  switch (addressing) {
    case 'clamp-to-edge':
      return index < 0 ? 0 : size - 1;
    case 'clamp':
      return BORDER;
    case 'repeat':
      return wrap(index, size);
    case 'mirrored-repeat': {
      const phase = wrap(index, 2 * size);
      return phase < size ? phase : 2 * size - 1 - phase;
    }
    case 'reflect': {
      if (size === 1) return 0;
      const phase = wrap(index, 2 * size - 2);
      return phase < size ? phase : 2 * size - 2 - phase;
    }
  }
}
