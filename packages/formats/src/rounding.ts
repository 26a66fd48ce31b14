/** To nearest with ties to even, toward zero, toward positive infinity, toward negative infinity. */
export type Rounding = 'rte' | 'rtz' | 'rtp' | 'rtn';

export function checkRounding(rounding: Rounding): void {
  if (rounding !== 'rte' && rounding !== 'rtz' && rounding !== 'rtp' && rounding !== 'rtn') {
    throw new RangeError(`Unknown rounding mode "${rounding}": use rte, rtz, rtp or rtn`);
  }
}

/** Rounds to an integer, as OpenCL's `rint`, `trunc`, `ceil` and `floor` do. */
export function roundToInteger(value: number, rounding: Rounding = 'rte'): number {
  if (rounding === 'rte') {
    // Math.round sends ties up; halving first sends them to the even neighbour.
    const nearest = Math.round(value);
    return nearest - value === 0.5 ? 2 * Math.round(value / 2) : nearest;
  }
  checkRounding(rounding);
  if (rounding === 'rtz') return Math.trunc(value);
  return rounding === 'rtp' ? Math.ceil(value) : Math.floor(value);
}
