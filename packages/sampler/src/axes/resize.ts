import { checkChoice } from '../checks.ts';
import { type AxisTable, cubicWeight, type Kernel, LINEAR_KERNEL, tabulate } from './table.ts';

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

/** The input position of an output, or NaN where it is extrapolated. */
function onnxPosition(output: number, axis: ResizeAxis): number {
  const { inSize, outSize, scale, coordinates = 'half-pixel', roi = [0, 1] } = axis;
  // Multiplying first keeps whole and half positions exact, which decides nearest neighbours.
  const unscale = (x: number): number => (scale === undefined ? (x * inSize) / outSize : x / scale);
  const unroundedSize = scale === undefined ? outSize : scale * inSize;
  switch (coordinates) {
    case 'half-pixel':
      return unscale(output + 0.5) - 0.5;
    case 'half-pixel-symmetric':
      return (inSize / 2) * (1 - outSize / unroundedSize) + unscale(output + 0.5) - 0.5;
    case 'pytorch-half-pixel':
      return outSize > 1 ? unscale(output + 0.5) - 0.5 : 0;
    case 'tf-half-pixel-for-nn':
      return unscale(output + 0.5);
    case 'align-corners':
      return outSize > 1 ? (output * (inSize - 1)) / (unroundedSize - 1) : 0;
    case 'asymmetric':
      return unscale(output);
    case 'tf-crop-and-resize': {
      const [start, end] = roi;
      const along = outSize > 1 ? output / (outSize - 1) : 0.5;
      const position = (start * (1 - along) + end * along) * (inSize - 1);
      // The region is float32, so an overshoot that float32 cannot see is none.
      return position < 0 || Math.fround(position) > inSize - 1 ? Number.NaN : position;
    }
    default:
      throw new RangeError(`Unknown coordinate mode "${coordinates}"`);
  }
}

function mnnPosition(output: number, axis: ResizeAxis): number {
  const { inSize, outSize, scale, coordinates = 'half-pixel' } = axis;
  const step = Math.fround(scale === undefined ? inSize / outSize : 1 / scale);
  const halfPixel = Math.fround(Math.fround(output * step) + Math.fround(0.5 * step - 0.5));
  switch (coordinates) {
    case 'half-pixel':
      return halfPixel;
    case 'pytorch-half-pixel':
      return outSize > 1 ? halfPixel : 0;
    case 'tf-half-pixel-for-nn':
      return Math.fround(Math.fround(output * step) + 0.5 * step);
    case 'align-corners':
      return outSize > 1 ? Math.fround(output * Math.fround((inSize - 1) / (outSize - 1))) : 0;
    case 'asymmetric':
      return Math.fround(output * step);
    default:
      throw new RangeError(`MNN has no coordinate mode "${coordinates}"`);
  }
}

function nearestElement(exactPosition: number, { rounding = 'round-prefer-floor', dialect }: ResizeAxis): number {
  // A stated scale is a float32: 3 / 0.6f has to count as 5, as it does in the frameworks.
  const position = Math.fround(exactPosition);
  if (rounding === 'floor') return Math.floor(position);
  if (rounding === 'ceil') return Math.ceil(position);
  if (dialect === 'mnn') return Math.floor(Math.fround(position + Math.fround(0.499)));
  return rounding === 'round-prefer-ceil' ? Math.floor(position + 0.5) : Math.ceil(position - 0.5);
}

function kernelOf({ filter, cubicCoefficient = -0.75 }: ResizeAxis): Kernel {
  if (filter !== 'cubic') return LINEAR_KERNEL;
  return { radius: 2, weight: (distance) => cubicWeight(distance, cubicCoefficient) };
}

function checkAxis({ inSize, outSize, scale, filter, rounding = 'floor', roi = [0, 1] }: ResizeAxis): void {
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
  const { inSize, outSize, filter, dialect, scale = outSize / inSize } = axis;
  const positions = new Float64Array(outSize).map((_, output) => {
    const position = dialect === 'mnn' ? mnnPosition(output, axis) : onnxPosition(output, axis);
    // On a whole position the linear kernel has a single tap.
    if (filter === 'nearest') return nearestElement(position, axis);
    const isShifted = dialect === 'mnn' && filter === 'cubic' && position < 0;
    return isShifted ? position + Math.trunc(position) - Math.floor(position) : position;
  });

  const isFiltered = filter !== 'nearest' && outSize > 0;
  const table = tabulate(positions, {
    size: inSize,
    kernel: kernelOf(axis),
    stretch: isFiltered && axis.antialias ? Math.max(1, 1 / scale) : 1,
    excludeOutside: isFiltered && axis.excludeOutside === true,
  });
  const hasValue = (position: number): boolean => !Number.isNaN(position);
  const inside = { start: Math.max(0, positions.findIndex(hasValue)), end: positions.findLastIndex(hasValue) + 1 };
  return { ...table, inside };
}
