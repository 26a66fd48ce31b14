import { checkChoice } from '../checks.ts';
import { type AxisTable, cubicKernel, type Kernel, LINEAR_KERNEL, type TableOptions, tabulate } from './table.ts';

/** ONNX's coordinate transformation modes, in kebab case. */
export type CoordinateMode =
  | 'half-pixel'
  | 'half-pixel-symmetric'
  | 'pytorch-half-pixel'
  | 'tf-half-pixel-for-nn'
  | 'align-corners'
  | 'asymmetric'
  | 'tf-crop-and-resize';

export type NearestRounding = 'round-prefer-floor' | 'round-prefer-ceil' | 'floor' | 'ceil';

/** One axis of a Resize. The defaults are ONNX's. */
export interface ResizeAxis {
  inSize: number;
  outSize: number;
  filter: 'nearest' | 'linear' | 'cubic';
  /** Default `half-pixel`. */
  coordinates?: CoordinateMode;
  /** Outputs per input, where the model states it. Default: exactly `outSize / inSize`. */
  scale?: number;
  /** Start and end for `tf-crop-and-resize`, from 0 to 1. */
  roi?: readonly [number, number];
  /** Default `round-prefer-floor`. */
  rounding?: NearestRounding;
  /** Default −0.75. */
  cubicCoefficient?: number;
  excludeOutside?: boolean;
  antialias?: boolean;
  /**
   * Whose arithmetic to follow; default `onnx`. MNN steps through positions in float32, rounds to nearest by
   * adding 0.499, and takes a cubic's taps around the truncated position.
   */
  dialect?: 'onnx' | 'mnn';
}

export interface ResizeTable extends AxisTable {
  /**
   * The outputs that have a value, from `start` up to `end`: all of them, except under `tf-crop-and-resize`.
   * The others have zero weights and take the extrapolation value.
   */
  inside: { start: number; end: number };
}

/**
 * Output `o` lies at `centring + ((o + shift) * multiplier) / divisor + offset` in the input.
 * Multiplying first keeps whole and half positions exact, which decides nearest neighbours.
 */
export interface PositionLine {
  shift: number;
  multiplier: number;
  divisor: number;
  centring: number;
  offset: number;
  /** Whether it is rounded to float32 before the offset is added, and after. */
  isFloat32: boolean;
}

/** The nearest element is `round(position + bias)`, where the sum has the precision of the line. */
export interface NearestRule {
  round: 'floor' | 'ceil';
  bias: number;
}

const AT_ZERO: PositionLine = { shift: 0, multiplier: 0, divisor: 1, centring: 0, offset: 0, isFloat32: false };

function onnxLine({ inSize, outSize, scale, coordinates = 'half-pixel', roi = [0, 1] }: ResizeAxis): PositionLine {
  const scaled = { ...AT_ZERO, multiplier: scale === undefined ? inSize : 1, divisor: scale ?? outSize };
  const halfPixel = { ...scaled, shift: 0.5, offset: -0.5 };
  const unroundedSize = scale === undefined ? outSize : scale * inSize;
  switch (coordinates) {
    case 'half-pixel':
      return halfPixel;
    case 'half-pixel-symmetric':
      return { ...halfPixel, centring: (inSize / 2) * (1 - outSize / unroundedSize) };
    case 'pytorch-half-pixel':
      return outSize > 1 ? halfPixel : AT_ZERO;
    case 'tf-half-pixel-for-nn':
      return { ...scaled, shift: 0.5 };
    case 'align-corners':
      return outSize > 1 ? { ...AT_ZERO, multiplier: inSize - 1, divisor: outSize - 1 } : AT_ZERO;
    case 'asymmetric':
      return scaled;
    case 'tf-crop-and-resize': {
      const [start, end] = roi.map((share) => share * (inSize - 1));
      if (outSize <= 1) return { ...AT_ZERO, offset: (start + end) / 2 };
      return { ...AT_ZERO, multiplier: end - start, divisor: outSize - 1, offset: start };
    }
    default:
      throw new RangeError(`Unknown coordinate mode "${coordinates}"`);
  }
}

function mnnLine({ inSize, outSize, scale, coordinates = 'half-pixel' }: ResizeAxis): PositionLine {
  const step = Math.fround(scale === undefined ? inSize / outSize : 1 / scale);
  const scaled = { ...AT_ZERO, multiplier: step, isFloat32: true };
  const halfPixel = { ...scaled, offset: Math.fround(0.5 * step - 0.5) };
  switch (coordinates) {
    case 'half-pixel':
      return halfPixel;
    case 'pytorch-half-pixel':
      return outSize > 1 ? halfPixel : { ...scaled, multiplier: 0 };
    case 'tf-half-pixel-for-nn':
      return { ...scaled, offset: 0.5 * step };
    case 'align-corners':
      return { ...scaled, multiplier: outSize > 1 ? Math.fround((inSize - 1) / (outSize - 1)) : 0 };
    case 'asymmetric':
      return scaled;
    default:
      throw new RangeError(`MNN has no coordinate mode "${coordinates}"`);
  }
}

export function lineOf(axis: ResizeAxis): PositionLine {
  return axis.dialect === 'mnn' ? mnnLine(axis) : onnxLine(axis);
}

function positionOn({ shift, multiplier, divisor, centring, offset, isFloat32 }: PositionLine, output: number): number {
  const scaled = centring + ((output + shift) * multiplier) / divisor;
  return isFloat32 ? Math.fround(Math.fround(scaled) + offset) : scaled + offset;
}

/** The position under `tf-crop-and-resize`, exact at both ends of the region, or NaN where the output is extrapolated. */
export function croppedPosition(output: number, { inSize, outSize, roi = [0, 1] }: ResizeAxis): number {
  const along = outSize > 1 ? output / (outSize - 1) : 0.5;
  const position = (roi[0] * (1 - along) + roi[1] * along) * (inSize - 1);
  // The region is float32, so an overshoot that float32 cannot see is none.
  return position < 0 || Math.fround(position) > Math.fround(inSize - 1) ? Number.NaN : position;
}

export function nearestRuleOf({ rounding = 'round-prefer-floor', dialect }: ResizeAxis): NearestRule {
  if (rounding === 'floor' || rounding === 'ceil') return { round: rounding, bias: 0 };
  if (dialect === 'mnn') return { round: 'floor', bias: Math.fround(0.499) };
  return rounding === 'round-prefer-ceil' ? { round: 'floor', bias: 0.5 } : { round: 'ceil', bias: -0.5 };
}

function nearestElement(position: number, { round, bias }: NearestRule, { isFloat32 }: PositionLine): number {
  // A stated scale is a float32: 3 / 0.6f has to count as 5, as it does in the frameworks.
  const biased = Math.fround(position) + bias;
  return Math[round](isFloat32 ? Math.fround(biased) : biased);
}

function kernelOf({ filter, cubicCoefficient = -0.75 }: ResizeAxis): Kernel {
  return filter === 'cubic' ? cubicKernel(cubicCoefficient) : LINEAR_KERNEL;
}

export function filteringOf(axis: ResizeAxis): TableOptions {
  const { inSize, outSize, filter, scale = outSize / inSize } = axis;
  const isFiltered = filter !== 'nearest' && outSize > 0;
  return {
    size: inSize,
    kernel: kernelOf(axis),
    stretch: isFiltered && axis.antialias ? Math.max(1, 1 / scale) : 1,
    excludeOutside: isFiltered && axis.excludeOutside === true,
  };
}

export function checkAxis({ inSize, outSize, scale, filter, rounding = 'floor', roi = [0, 1] }: ResizeAxis): void {
  checkChoice('filter', filter, ['nearest', 'linear', 'cubic']);
  checkChoice('rounding', rounding, ['round-prefer-floor', 'round-prefer-ceil', 'floor', 'ceil']);
  if (!Number.isInteger(inSize) || !Number.isInteger(outSize) || outSize < 0 || inSize < Math.min(outSize, 1)) {
    throw new RangeError(`Cannot resize an axis of ${inSize} elements to ${outSize}`);
  }
  if (scale !== undefined && outSize > 0 && !(scale > 0 && Number.isFinite(scale))) {
    throw new RangeError(`A resize's scale must be positive, not ${scale}`);
  }
  if (!roi.every(Number.isFinite)) throw new RangeError(`A resize's region must be finite, not [${roi}]`);
}

/** The table of one axis of a Resize. An axis that does not change comes out with one tap of weight 1. */
export function resizeTable(axis: ResizeAxis): ResizeTable {
  checkAxis(axis);
  const { outSize, filter, dialect, coordinates } = axis;
  const line = lineOf(axis);
  const nearestRule = nearestRuleOf(axis);
  const positions = new Float64Array(outSize).map((_, output) => {
    const position = coordinates === 'tf-crop-and-resize' ? croppedPosition(output, axis) : positionOn(line, output);
    // On a whole position the linear kernel has a single tap.
    if (filter === 'nearest') return nearestElement(position, nearestRule, line);
    const isShifted = dialect === 'mnn' && filter === 'cubic' && position < 0;
    return isShifted ? position + Math.trunc(position) - Math.floor(position) : position;
  });

  const table = tabulate(positions, filteringOf(axis));
  const hasValue = (position: number): boolean => !Number.isNaN(position);
  const inside = { start: Math.max(0, positions.findIndex(hasValue)), end: positions.findLastIndex(hasValue) + 1 };
  return { ...table, inside };
}
